from ospace.agent.names import Names

SITE = bytes(32)


def test_a_stream_of_passers_by_pushes_out_neither_the_own_name_nor_one_in_use():
    names = Names("ana", SITE, capacity=8)
    ana, bo, first = map(names.handle, ["ana", "bo", "first"])
    for number in range(100):
        names.handle(f"passer {number}")
        assert names.known(bo) == "bo"
    assert names.known(ana) == "ana"
    assert names.known(first) is None


def test_a_name_is_forgotten_once_nothing_uses_it_and_then_asked_for_again():
    names = Names("ana", SITE, capacity=1_000)
    bo, cy = map(names.handle, ["bo", "cy"])
    for _ in range(2):
        names.turn()
        assert names.name(bo) == "bo"
    assert names.known(cy) is None
    assert names.to_send() == ((cy,), ())
