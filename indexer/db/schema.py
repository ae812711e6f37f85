"""The index's tables. An index of another version is thrown away and built again, never migrated."""

import re
import unicodedata
import zlib

from indexer.text.analysis import TOKENIZER

# Raise this when the same page would be indexed differently.
_ANALYSIS = 9

TOKENIZE = " ".join(f"'{word}'" for word in TOKENIZER)
SCHEMA = f"""
CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE pages(
    number INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,      -- the file's name as links match it
    title TEXT NOT NULL,
    type TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    session TEXT NOT NULL,
    branch TEXT NOT NULL,
    time TEXT NOT NULL,
    ended TEXT NOT NULL,
    archived INTEGER NOT NULL,
    length INTEGER NOT NULL, -- characters of searchable text
    passages INTEGER NOT NULL,
    problem TEXT NOT NULL    -- why the file was skipped, if it was
);
CREATE INDEX pages_by_id ON pages(id);
CREATE INDEX pages_by_name ON pages(name);
CREATE INDEX pages_by_type ON pages(type, project, ended, archived, id, path);
CREATE INDEX pages_by_end ON pages(type, ended);
CREATE INDEX archived_pages ON pages(id) WHERE archived;
CREATE INDEX pages_by_session ON pages(session);

-- What only some queries need, kept apart so that filtering on `pages` stays cheap.
CREATE TABLE details(
    page INTEGER PRIMARY KEY, speakers TEXT NOT NULL, fields TEXT NOT NULL, labels TEXT NOT NULL
);
CREATE TABLE chunks(page INTEGER NOT NULL, part INTEGER NOT NULL, packed BLOB NOT NULL, UNIQUE(page, part));

-- The checksum of the archived original whose text a compacted page was indexed without.
CREATE TABLE repeats(page INTEGER PRIMARY KEY, original INTEGER NOT NULL);

CREATE TABLE aliases(page INTEGER NOT NULL, name TEXT NOT NULL, PRIMARY KEY(page, name)) WITHOUT ROWID;
CREATE INDEX aliases_by_name ON aliases(name);

-- A note that `supersedes` a page, or `retracts` a page or a turn.
CREATE TABLE overrides(page INTEGER NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL, turn TEXT NOT NULL);
CREATE INDEX overrides_by_page ON overrides(page);
CREATE INDEX overrides_by_target ON overrides(target);

-- Facts, wherever their lines stand. `successor` is the later fact that a line names.
CREATE TABLE facts(
    page INTEGER NOT NULL, place INTEGER NOT NULL, fact TEXT NOT NULL,
    session TEXT NOT NULL,   -- the id of the page that it came from, else that page's `name`
    day TEXT NOT NULL, text TEXT NOT NULL, kind TEXT NOT NULL, cites TEXT NOT NULL, files TEXT NOT NULL,
    also TEXT NOT NULL, doubt TEXT NOT NULL, from_tool INTEGER NOT NULL, replaced INTEGER NOT NULL,
    successor TEXT NOT NULL, unfiled INTEGER NOT NULL, UNIQUE(page, place)
);
CREATE INDEX facts_by_id ON facts(fact);
CREATE INDEX facts_by_session ON facts(session);
CREATE TABLE fact_files(
    page INTEGER NOT NULL, place INTEGER NOT NULL, file TEXT NOT NULL, PRIMARY KEY(page, place, file)
) WITHOUT ROWID;
CREATE INDEX facts_by_file ON fact_files(file);
-- A row per fact, under its key; see `indexer.db.facts`.
CREATE VIRTUAL TABLE fact_words USING fts5(text, topic, also, files, tokenize="{TOKENIZE}");
CREATE VIRTUAL TABLE fact_vocabulary USING fts5vocab(fact_words, row);

-- Links as written. They are resolved when read, so a target may come, move or go on its own.
CREATE TABLE links(
    page INTEGER NOT NULL,
    place INTEGER NOT NULL,
    name TEXT NOT NULL,      -- the target's last part, as `pages.name` has it
    target TEXT NOT NULL,
    anchor TEXT NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    PRIMARY KEY(page, place)
) WITHOUT ROWID;
CREATE INDEX links_by_name ON links(name);

CREATE TABLE tags(page INTEGER NOT NULL, tag TEXT NOT NULL, PRIMARY KEY(page, tag)) WITHOUT ROWID;
CREATE INDEX tags_by_tag ON tags(tag);

-- The files that a session changed, and all that any other page names. `words` finds the rest.
CREATE TABLE entities(
    page INTEGER NOT NULL, key TEXT NOT NULL, in_session INTEGER NOT NULL, PRIMARY KEY(page, key)
) WITHOUT ROWID;
CREATE INDEX entities_by_key ON entities(in_session, key);

-- What a session's summary quotes, and the checksum of that summary while it is as memkit wrote it.
CREATE TABLE outcomes(
    page INTEGER PRIMARY KEY, quotes TEXT NOT NULL, is_short INTEGER NOT NULL, summary INTEGER
);
CREATE INDEX emptied_summaries ON outcomes(page) WHERE summary = 0 AND NOT is_short;
-- What a session may share with others; see `indexer.syntax.ties`. Other pages have no `session`.
CREATE TABLE ties(
    page INTEGER NOT NULL, key TEXT NOT NULL, project TEXT NOT NULL, session TEXT NOT NULL,
    quotes TEXT NOT NULL, PRIMARY KEY(page, key)
) WITHOUT ROWID;
CREATE INDEX ties_by_key ON ties(project, key, session);
-- The overviews, and any other page that holds the block of one.
CREATE TABLE generated(
    page INTEGER PRIMARY KEY, about TEXT NOT NULL, has_block INTEGER NOT NULL, is_typed_on INTEGER NOT NULL
);
-- The sessions that were read again, and the turns retracted or restored, since summaries were last written.
CREATE TABLE changed(ref TEXT NOT NULL, turn TEXT NOT NULL);
CREATE TRIGGER session_changed AFTER DELETE ON outcomes
    BEGIN INSERT INTO changed SELECT iif(id = '', path, id), '' FROM pages WHERE number = old.page; END;
CREATE TRIGGER turn_retracted AFTER INSERT ON overrides WHEN new.turn != ''
    BEGIN INSERT INTO changed VALUES (new.target, new.turn); END;
CREATE TRIGGER turn_restored AFTER DELETE ON overrides WHEN old.turn != ''
    BEGIN INSERT INTO changed VALUES (old.target, old.turn); END;
-- The ties that came or went since the overviews were last written.
CREATE TABLE stale(project TEXT NOT NULL, key TEXT NOT NULL);
CREATE TRIGGER tie_came AFTER INSERT ON ties WHEN EXISTS (SELECT 1 FROM meta WHERE key = 'derived')
    BEGIN INSERT INTO stale VALUES (new.project, new.key); END;
CREATE TRIGGER tie_went AFTER DELETE ON ties WHEN EXISTS (SELECT 1 FROM meta WHERE key = 'derived')
    BEGIN INSERT INTO stale VALUES (old.project, old.key); END;

-- The words of each standing rule.
CREATE TABLE rule_words(
    page INTEGER NOT NULL, word TEXT NOT NULL, share REAL NOT NULL, PRIMARY KEY(page, word)
) WITHOUT ROWID;
CREATE INDEX rules_by_word ON rule_words(word);

-- A row per page. Passages are told apart by position, so the text is indexed only once.
CREATE VIRTUAL TABLE words USING fts5(labels, body, content='', tokenize="{TOKENIZE}");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
INSERT INTO words(words, rank) VALUES ('hashsize', 33554432);
"""

# Tables whose rows belong to the page in their `page` column.
PAGE_TABLES = re.findall(r"CREATE TABLE (\w+)\(\s*page INTEGER", SCHEMA)

VERSION = zlib.crc32(f"{SCHEMA}{_ANALYSIS}{unicodedata.unidata_version}".encode()) >> 1
