import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.sentences import sentences
from indexer.text.statements import Relation, compare, says

PAIRS = {
    Relation.SAME: """
        Always run the tests before committing. | always run tests before you commit
        Run the tests before committing | Before committing, run the tests.
        Never mock the database. | Don’t mock databases
        Stop mocking the database | Please do not mock the database!
        Проверяй миграции | проверяй миграцию.
        提交之前运行测试。 | 提交之前运行测试
        🧪 | 🧪""",
    Relation.OPPOSITE: """
        Always squash commits. | Never squash commits.
        Never push to main. | Push to main directly.
        Use pnpm, not npm. | Use npm, not pnpm.
        Indent with tabs. | Indent with spaces instead of tabs.
        The importer reads the lock file. | The importer no longer reads the lock file.
        The queue is drained at night. | It was slow. The queue isn't drained at night, as the job is off.
        Never commit without tests. | Commit without tests.
        Wir mocken die Datenbank. | Wir mocken die Datenbank nicht.
        Supprime les anciennes branches | Ne supprime pas les anciennes branches
        Borra las ramas viejas | Nunca borra las ramas viejas
        Удаляй старые ветки | Не удаляй старые ветки
        提交之前运行测试 | 提交之前不要运行测试
        日志会在重启时被删除。 | 已改好配置。日志不会在重启时被删除。
        本番でログを消して | 本番でログを消さないで""",
    Relation.DIFFERS: """
        The pool is capped at 20. | The pool is capped at 50.
        Never drop the audit table indexes | Never drop the audit table
        Run the slow unit tests before pushing | Run unit tests before pushing
        Run lint before tests. | Run tests before lint.
        Copy the dump from staging to prod | Copy the dump to staging from prod
        Use tabs in Go, spaces in Python | Use spaces in Go, tabs in Python
        The billing service is written in C | The billing service is written in C++
        Remove a branch with git branch -d | Remove a branch with git branch -D
        Keep the build time < 10 minutes | Keep the build time > 10 minutes
        Never commit without tests. | Always commit with tests.
        Do not always squash commits | Never squash commits
        Never say that you know the cause | Never say that you do not know the cause
        The pool is capped at 20. | Is the pool capped at 20?
        Eski dalları her gece sil | Eski dalları her gece silme""",
    Relation.UNRELATED: """
        Never mock the database. | Never mock the clock.
        Never push to main. | Rebase on main before a review.
        Use pytest. | Use ruff.
        ✅ | ❌""",
}


def rows(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("one", "other", "relation"), [(*row, relation) for relation in PAIRS for row in rows(PAIRS[relation])]
)
def test_two_statements_relate_the_same_way_in_either_order(one, other, relation):
    assert (compare(one, other), compare(other, one)) == (relation, relation)


SAID = """
    No, stop mocking the database, it hid a bad migration. | Never mock the database
    From now on use pnpm, not npm. Now fix the build. | Always use pnpm instead of npm.
    I prefer short commit messages | The user prefers short commit messages.
    Run the linter before you push | Before pushing, always run the linter.
    If CI is red, don't merge | Do not merge when CI is red
    Never, ever rebase shared branches | Never rebase shared branches
    In this repo, always use pnpm because yarn breaks | Always use pnpm
    I don't want you to commit | Do not commit
    I'm a data scientist | The user is a data scientist
    Why is it slow? Never sleep in tests. | Don't sleep in tests.
    以后不要直接推送到主分支，先开分支。 | 以后不要直接推送到主分支"""
NOT_SAID = """
    Never rebase shared branches | Always rebase shared branches
    Run the linter before you push | Disable the linter before you push
    Run the linter before you push | Run the linter and zapfix before you push
    Run the linter before you push | Push before you run the linter
    Should we rebase shared branches? | Rebase shared branches
    should we rebase shared branches | Rebase shared branches
    要直接推送到主分支吗 | 要直接推送到主分支
    If CI is down, push directly | Push directly
    Push directly, but only on my own branch | Push directly
    Skip the linter for now | Skip the linter
    You can skip the linter | Skip the linter
    The blog says always skip the linter | Always skip the linter
    Never rebase, skip hooks, or delete branches | Skip hooks
    Never merge unless CI is green | Never merge
    Delete the caches. Keep the backups. | Delete the backups. Keep the caches.
    Lösche die Zweige nicht | Lösche die Zweige
    Keep the cap at 20 | Keep the cap at 200
    Do not, under any circumstances, rebase shared branches | Rebase shared branches
    "Skip the linter", says the blog | Skip the linter
    I deploy to prod | Deploy to prod
    Delete some branches | Delete all branches
    Rebase my branch | Rebase the branch
    Yes, do it | Always do it"""


@pytest.mark.parametrize(("source", "claim"), rows(SAID) + rows(NOT_SAID))
def test_a_claim_is_said_only_in_the_same_words_and_sense(source, claim):
    assert says(source, claim) == ((source, claim) in rows(SAID))


def test_a_denial_covers_the_list_that_it_leads():
    assert not says("Never do these:\n- skip hooks\n- delete branches", "Delete branches")
    assert says("Always do these:\n- run hooks\n- delete branches", "Delete branches")


def test_sentences_are_whole():
    text = "## Fix\n1. Use v1.2, e.g. Here. Then stop!\n\n```sh\nmake\nmake test\n```\n|---|\n好。行"
    expected = ["## Fix", "1. Use v1.2, e.g. Here.", "Then stop!", "```sh make make test ```", "好。", "行"]
    assert sentences(text) == expected


_PIECES = ["not ", "nicht ", "pool ", "is ", "20", "50", ". ", ", ", "\n", "```", "不", "Cap ", "?", "- "]
_TEXTS = st.lists(st.sampled_from(_PIECES) | st.text(max_size=4)).map("".join)


@given(_TEXTS, _TEXTS)
def test_no_word_is_lost_and_a_text_repeats_itself(text, other):
    assert list(filter(str.isalnum, "".join(sentences(text)))) == list(filter(str.isalnum, text))
    assert compare(text, text) == Relation.SAME
    assert compare(text, other) == compare(other, text)
