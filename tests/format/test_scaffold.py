import re

import yaml

from memkit.format.scaffold import project_page, starting_files
from tests.kit.support import claude_log


def test_every_embedded_view_exists():
    files = starting_files()
    views = {
        path: [view["name"] for view in yaml.safe_load(text)["views"]]
        for path, text in files.items()
        if path.endswith(".base")
    }
    embeds = re.findall(r"!\[\[(views/[^#\]]+)#?(.*)\]\]", files["Home.md"] + project_page("shop"))
    assert {path for path, _ in embeds} == views.keys()
    assert all(name in ("", *views[path]) for path, name in embeds)


def test_a_new_wiki_is_clean_and_its_boilerplate_is_no_answer(memkit, tmp_path):
    text = "After a long look at many other things we kept the notes and tasks of each shop session apart."
    memkit("import", claude_log(tmp_path, "s1", ["Hello", text]))
    assert memkit.json("lint") == []
    assert memkit.json("search", "notes and tasks of a shop session")[0]["type"] == "session"
