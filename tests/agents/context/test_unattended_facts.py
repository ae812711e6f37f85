"""A script's prompt can come from anywhere, so what was learned from its run is not told unasked."""


def test_a_fact_from_an_unattended_run_is_found_and_not_injected(memkit):
    memkit("demo")
    asking = (
        "context",
        "--project",
        "shop",
        "--query",
        "orders are slow under load, look at the connections",
    )
    assert "g3e3e1rfrr#" in memkit(*asking).stdout
    (page,) = memkit.wiki.glob("sessions/**/*Checkout times out*.md")
    page.write_text(
        page.read_text("utf-8").replace("type: session", "type: session\nunattended: true"), "utf-8"
    )
    assert "g3e3e1rfrr#" not in memkit(*asking).stdout
    assert memkit.json("search", "why did checkout get slow")[0]["type"] == "topic"
