"""Names the files and folders that memkit keeps in the folders of `places`."""

# In the cache folder of a wiki, or of a repository of code.
INDEX = "index.sqlite"
VECTORS = "vectors.sqlite"
CODE_INDEX = "code.sqlite"
SEEN_LOGS = "logs"

# In a wiki's state folder.
APPROVALS = "approvals.txt"
CLONE_NAME = "clone"
COMPACTION = "compaction"
COMPACTION_PLAN = "compaction/plan.md"
COMPACTION_DECISIONS = "compaction-decisions.json"
ENDED_SESSIONS = "ended"
GIVEN = "given"
KNOWN_LOGS = "logs.txt"
LEARNING = "learning.json"
LEARNING_ATTEMPTS = "learning-attempts.json"
MEMORY_FILES = "memory-files.json"
OBSIDIAN_FILES = "obsidian.json"
QUERIES = "queries"
REVIEW_KEY = "review.key"
USES_LOCK = "uses.lock"

# In the folders that all wikis share.
CAPTURES = "captures"
CONNECT = "connect"
HOOK_LOG = "hooks.log"
JOBS = "jobs"
OFF_SESSIONS = "off"
PAUSES = "pauses.txt"
RUNS = "runs"
SETTINGS_LOCK = "settings.lock"
SPENT_TOKENS = "spent.json"

# Of a wiki's files, `forget` erases all but these and the locks, so one that is added later is covered too.
# They hold ids and checksums only, except the vectors, which it prunes.
KEPT_BY_FORGET = frozenset({APPROVALS, CLONE_NAME, COMPACTION_DECISIONS, KNOWN_LOGS, VECTORS})
