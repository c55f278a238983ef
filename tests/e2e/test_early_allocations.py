"""What a thread learns before its process has joined a tree must not outlast the joining."""

import pytest


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$0"; true']], ids=["first", "descendant"])
def test_an_allocation_before_start_up_does_not_end_heap_sampling(box, launcher):
    box.run(*launcher, box.program("obey"), input="keep a 7 100\n", heap_rate=1,
            preload=[box.program("libearly_bird.so")])
    assert box.await_profile("heap", program="obey").cum("alloc_space", "keep_a") == 700
