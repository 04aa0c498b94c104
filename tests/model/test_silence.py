from batchdeck.model.silence import Silence


def test_silence_lasts_from_the_last_change_of_the_sign():
    silence = Silence(longest_gap=5)
    looks = [("a", 100), ("a", 103), ("b", 104), ("b", 108)]
    assert [silence.after_look(sign, now) for sign, now in looks] == [0, 3, 0, 4]


def test_a_gap_or_a_failed_look_gives_the_engine_its_whole_time_again():
    silence = Silence(longest_gap=5)
    assert [silence.after_look("a", now) for now in (100, 104, 110, 111)] == [0, 4, 0, 1]
    silence.forget()
    assert silence.after_look("a", 112) == 0
