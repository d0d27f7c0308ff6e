import torch
from torch.testing import assert_close

from hf_ssn.modeling.modeling_generator import AttendingState


def test_attention_equals_each_row_reading_its_own_context(make_generator):
    attention = make_generator(context_encoder="attention").attention
    lengths, dialogue_index = [2, 5, 1, 3], torch.tensor([3, 0, 3, 1, 3, 0])
    memory = torch.randn(4, 5, 10) * (torch.arange(5) < torch.tensor(lengths)[:, None])[..., None]
    state = AttendingState(torch.randn(6, 16), dialogue_index, memory)
    for hidden, owner, fast in zip(state.hidden, dialogue_index, attention(state), strict=True):
        tokens = memory[owner, : lengths[owner]]
        read = (tokens @ attention.query(hidden)).softmax(dim=0) @ tokens
        assert_close(fast, attention.output(torch.cat([read, hidden])).tanh())
