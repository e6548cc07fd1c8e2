"""Each story is a script (lines with >) and its transcript. OSPACE_RETELL=1 rewrites them."""

import os
from pathlib import Path

import pytest
from room import Room

STORIES = sorted(Path(__file__).with_name("stories").glob("*.txt"))


def tell(script):
    room = None
    for line in script:
        verb, *words = line[2:].split()
        if verb == "agents":
            room = Room(words[0])
        room.lines.append(line)
        if verb == "wait":
            room.run(float(words[0]))
        elif verb == "lose":
            room.lose.append(tuple(words))
        elif verb == "expect":
            assert room.views() == " ".join(words)
        elif verb != "agents":
            getattr(room, verb)(*words)
    return "\n".join(room.lines) + "\n"


@pytest.mark.parametrize("story", STORIES, ids=lambda path: path.stem)
def test_a_story_goes_as_its_transcript_says(story):
    told = tell([line for line in story.read_text().splitlines() if line.startswith(">")])
    if os.environ.get("OSPACE_RETELL"):
        story.write_text(told)
    assert told == story.read_text()
