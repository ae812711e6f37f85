from indexer.text.phrasing import clipped, counted, shortened


def test_only_one_is_singular():
    assert [counted(count, "page") for count in (0, 1, 1200)] == ["0 pages", "1 page", "1,200 pages"]


def test_a_text_is_marked_only_if_it_was_cut():
    assert shortened("cap the pool", 12) == clipped("cap the pool", 12) == "cap the pool"
    assert (shortened("cap the pool", 10), clipped("cap the pool", 10)) == ("cap the…", "cap the po…")
    assert shortened("connections", 4, " …") == "conn …"
