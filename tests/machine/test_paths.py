import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.machine import places
from memkit.machine.paths import command_words, is_within, path_key
from memkit.sources.registry import find_logs
from tests.kit.support import claude_log


@pytest.mark.parametrize(
    ("folder", "parent", "inside"),
    [
        ("c:\\Clients\\acme", "C:/clients/", True),
        ("/mnt/c/Clients/acme", "C:\\Clients\\*", True),
        ("C:\\Clients", "/mnt/c/clients/**", True),
        ("/private/tmp/acme", "/tmp/acme", True),
        ("/work/Cafe\u0301/acme", "/work/caf\u00e9", True),
        ("/work/x/Cafe\u0301", "/work/*/Caf\u00e9", True),
        ("/work/shop/../clients/acme", "/work//clients", True),
        ("/work/[old]/acme", "/work/[old]", True),
        ("/work/secret-a/src", "*/secret-*", True),
        ("/work/clients-old", "/work/clients", False),
        ("/work/clients/../shop", "/work/clients", False),
        ("/work/clients", "/work/clients/*", False),
        ("D:\\Clients", "C:\\Clients", False),
    ],
)
def test_which_folders_a_setting_covers(folder, parent, inside):
    assert is_within(folder, parent, glob=True) == inside


def test_links_are_followed_on_both_sides_and_behind_a_wildcard(home):
    (home / "disk/acme").mkdir(parents=True)
    (home / "clients").mkdir()
    (home / "clients/acme").symlink_to(home / "disk/acme")
    assert is_within(f"{home}/disk/acme/src", "~/clients/acme")
    assert is_within(f"{home}/disk/acme/src", "~/clients/*", glob=True)
    assert is_within(f"{home}/clients/acme", "~/disk")
    assert not is_within(f"{home}/disk", "~/clients/*", glob=True)


def test_letter_case_counts_only_where_the_disk_holds_both_folders(home):
    (home / "Work").mkdir()
    assert is_within(f"{home}/Work", "~/work")
    (home / "work").mkdir(exist_ok=True)
    assert is_within(f"{home}/Work", "~/work") == (home / "work").samefile(home / "Work")


@given(st.lists(st.sampled_from(["a", "É", "e\u0301", "x y", "[1]"]), min_size=1, max_size=4))
def test_a_windows_folder_has_one_key(parts):
    spelled = ["\\".join(["D:", *parts]), "/".join(["/mnt/d", *parts, ""]), "/".join(["d:", *parts]).upper()]
    assert len(set(map(path_key, spelled))) == 1
    assert all(is_within(f"{one}/below", other, glob=True) for one in spelled for other in spelled)


def test_a_tilde_is_the_home_folder_in_variables_and_commands(home, monkeypatch):
    log = claude_log(home / "moved/projects/shop", "one", ["Hello"])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/moved")
    monkeypatch.setenv("XDG_CACHE_HOME", "~/cache")
    assert [found.path for found in find_logs(()).logs] == [str(log)]
    assert places.cache_folder() == home / "cache/memkit"
    assert command_words("sh ~/scan.sh 'a b' x~") == ["sh", str(home / "scan.sh"), "a b", "x~"]
