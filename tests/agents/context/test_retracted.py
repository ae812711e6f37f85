from indexer.db.catalog import of_session
from indexer.syntax.page import read_page
from memkit.notes.retracting import retract
from memkit.work.handoffs import NewHandoff, new_handoff
from tests.kit import events as e


def test_a_handoff_does_not_pass_on_a_turn_that_was_retracted_after_it_was_drafted(home):
    workspace = e.add_session(home, "old", ["what about the checkout pool?", e.POOL])
    (session,) = of_session(workspace.refresh(), "old")
    handoff = new_handoff(workspace, NewHandoff(session=session.id))
    retract(workspace, f"{session.id}#{read_page(workspace.root, session.path).turns[-1].id}", "It is fifty")
    text = e.told(e.start())
    assert handoff.id in text and "pgbouncer" not in text
