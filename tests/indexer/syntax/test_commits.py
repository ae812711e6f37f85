import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.commits import commits_in


@pytest.mark.parametrize(
    ("call", "subjects"),
    [
        ('`git add -A && git commit -m "Cap the pool"  # Commit it`', ["Cap the pool"]),
        ("Bash: `git -C api commit -am 'Don'\\''t retry' && git push`", ["Don't retry"]),
        ('git commit --message="Say \\"no\\" early" -m "Because"', ['Say "no" early']),
        ("git commit -m wip", ["wip"]),
        (
            "git commit -m \"$(cat <<'EOF' ⏎ Cap the pool ⏎ A git commit hook hung. ⏎ EOF ⏎ )\"",
            ["Cap the pool"],
        ),
        ("`git commit -m \"$(cat <<'EOF' Cap the pool - Add a limit - Test it …`", ["Cap the pool"]),
        ("git commit -F - <<END ⏎ Cap the pool ⏎ END", ["Cap the pool"]),
        ('git commit -m "One" && HUSKY=0 git commit -m "Two"', ["One", "Two"]),
        ("git commit --amend --no-edit", [""]),
        ('grep -rn "git commit" docs', []),
        ("git status  # Check before git commit", []),
        ("git commit-tree abc -m x", []),
        ('git commit --dry-run -m "No"', []),
        ('cd /tmp/trial && git init && git commit -m "Initial commit"', []),
    ],
)
def test_subjects_are_read_from_the_command(call, subjects):
    assert [commit.subject for commit in commits_in(call)] == subjects


def test_gits_own_report_gives_the_hash():
    [commit] = commits_in("`git commit -F notes.txt`\n[main (root-commit) 1a2b3c4] Cap the pool")
    assert (commit.subject, commit.hash) == ("Cap the pool", "1a2b3c4")


@given(st.text("abc &;|'$é-", min_size=1, max_size=40).map(str.strip).filter(bool))
def test_a_quoted_message_comes_back_as_it_was(message):
    assert [commit.message for commit in commits_in(f'git commit -m "{message}" && git push')] == [message]
