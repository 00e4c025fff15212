"""Small PyTorch modules, for the tests of `export`."""

import torch
from sparse_matmul.torch import export
from torch import nn

import sparse_matmul as sm

INPUTS, UNITS = 6, 9


def module(forward, **layers):
    """An nn.Module with these layers, and this function as its `forward`."""
    result = type("Module", (nn.Module,), {"forward": forward})()
    for name, layer in layers.items():
        result.add_module(name, layer)
    return result


def sequence_model(rnn):
    head = nn.Linear(rnn.hidden_size, rnn.input_size)
    return module(lambda m, x: m.head(m.rnn(x)[0]), rnn=rnn, head=head)


def stateful_model(rnn):
    def forward(self, x, state=None):
        y, state = self.rnn(x, state)
        return self.head(y), state

    return module(forward, rnn=rnn, head=nn.Linear(UNITS, 4))


def exported(model, example, **options):
    export(model, example, "m.smm", **{"dtype": "float32", "quiet": True} | options)
    return sm.load("m.smm")


def echo_canceller():
    def forward(self, mic, ref, h):
        y, h = self.rnn(torch.cat([mic, ref], dim=2), h)
        mask = self.head(y).sigmoid()
        return mic * mask, mask, h

    rnn = nn.GRU(2 * INPUTS, UNITS, batch_first=True)
    return module(forward, rnn=rnn, head=nn.Linear(UNITS, INPUTS))
