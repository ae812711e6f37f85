import pytest

pytest.importorskip("onnxruntime", reason="needs the semantic extra")

from memkit.reading import vectors
from memkit.reading.vectors import embed_in_background
from tests.kit import events
from tests.kit.support import claude_log
from tests.kit.toy_models import configure, embeddings, serving, toy_embedder


def is_behind(vault):
    vault.workspace.refresh()
    return bool(vectors.compared(vault.workspace, "login").unfinished)


@pytest.mark.parametrize("occasion", ["import", "search", "end of a session"])
def test_new_text_gets_its_vectors_unasked(vault, home, memkit, occasion):
    configure(vault, embed_model=toy_embedder(home / "model"))
    vectors.embed(vault.workspace)
    log = claude_log(home / "logs", "later", ["The login token expires too soon.", "Fixed."])
    if occasion == "import":
        memkit("import", log)
    elif occasion == "search":
        vault.write({"Token.md": "The login token expires too soon."})
        assert is_behind(vault)
        memkit("search", "token trouble ahead")
    else:
        events.run_hook(events.session_end(log))
    events.eventually(lambda: vault.search("expires") and not is_behind(vault))


def test_nothing_starts_without_vectors_when_turned_off_or_for_an_endpoint(vault, home):
    model = toy_embedder(home / "model")
    configure(vault, embed_model=model)
    assert embed_in_background(vault.workspace) is None
    vectors.embed(vault.workspace)
    configure(vault, embed_model=model, embed_auto=False)
    assert embed_in_background(vault.workspace) is None
    with serving(embeddings) as (url, _):
        configure(vault, embed_url=url, embed_model="toy")
        assert embed_in_background(vault.workspace) is None


def test_another_model_waits_to_be_asked(vault, home):
    configure(vault, embed_model=toy_embedder(home / "model"))
    vectors.embed(vault.workspace)
    configure(vault, embed_model="multilingual")
    assert embed_in_background(vault.workspace).wait() == 0
    assert vectors.compared(vault.workspace, "login") is None
