"""State dicts, whole modules and TorchScript."""

import argparse
import collections
import copy
import zipfile

import torch
from case import STEPS, Case
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations, prune


class Net(nn.Module):
    LAYERS = (
        "--layers lstm:rnn,rms_norm=1e-3:norm,linear:hidden,prelu:slopes,linear:head"
    )

    def __init__(self):
        super().__init__()
        self.rnn = nn.LSTM(3, 4, num_layers=2)
        self.norm = nn.RMSNorm(4, eps=1e-3)
        self.hidden = nn.Linear(4, 5)
        self.slopes = nn.PReLU(5)
        self.head = nn.Linear(5, 2)

    def forward(self, x):
        return self.head(self.slopes(self.hidden(self.norm(self.rnn(x)[0]))))


def every_activation():
    return nn.Sequential(
        *(
            nn.Linear(3, 6),
            nn.LayerNorm(6, eps=0.1),
            nn.LeakyReLU(0.2),
            nn.RMSNorm(6),
            nn.GELU("tanh"),
        ),
        *(
            nn.BatchNorm1d(6, eps=0.2),
            nn.ELU(0.5),
            nn.Dropout(),
            nn.PReLU(),
            nn.SiLU(),
            nn.Linear(6, 6),
        ),
        *(
            nn.LayerNorm(6, elementwise_affine=False),
            nn.Hardswish(),
            nn.SELU(),
            nn.Mish(),
            nn.Softplus(),
        ),
        *(
            nn.Linear(6, 6, bias=False),
            nn.Hardsigmoid(),
            nn.ReLU6(),
            nn.Tanh(),
            nn.Softmax(-1),
        ),
    )


class ActorCritic(nn.Module):
    """Its critic is stored first, and its activations are only in its code."""

    def __init__(self):
        super().__init__()
        self.critic = nn.Linear(4, 1)
        self.actor = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 2)])
        self.memory = nn.GRU(3, 4)
        self.relay = nn.RNN(4, 4, nonlinearity="relu")

    def forward(self, x):
        shared, _ = self.relay(self.memory(x.unsqueeze(1))[0])
        y = shared.squeeze(1)
        for layer in self.actor:
            y = functional.leaky_relu(layer(y), 0.3)
        return self.critic(shared), torch.tanh(y)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(3, 3)

    def forward(self, x):
        return self.dense(x) + x


class Pair(nn.Module):
    """Layers for the forward functions below."""

    def __init__(self):
        super().__init__()
        self.first = nn.Linear(3, 6)
        self.last = nn.Linear(6, 2)
        self.relu = nn.ReLU(inplace=True)
        self.cell = nn.GRUCell(6, 6)
        self.lstm = nn.LSTM(6, 6, num_layers=2, batch_first=True)
        self.start = torch.ones(2, 1, 6)


class InPlace(Pair):
    def forward(self, x):
        y = self.first(x.view(x.size(0), -1).to(torch.float32))
        self.relu(y)
        return self.last(y)


class LastState(Pair):
    def forward(self, x):
        _, (hidden, _) = self.lstm(self.first(x).unsqueeze(0))
        return self.last(hidden[-1])


class GroupSoftmax(Pair):
    def forward(self, x):
        return torch.softmax(self.first(x).view(-1, 2, 3), -1)


class Shuffled(Pair):
    def forward(self, x):
        return self.last(self.first(x).view(-1, 2, 3).transpose(1, 2).reshape(-1, 6))


class Truncated(Pair):
    def forward(self, x):
        return self.first(x).to(torch.int64)


class Both(Pair):
    def forward(self, x):
        y = self.first(x)
        return y, self.last(y)


class Forgetful(Pair):
    def forward(self, x):
        return self.cell(self.first(x))


class OneFrame(Pair):
    def forward(self, x):
        return self.lstm(self.first(x).unsqueeze(1))[0]


class Started(Pair):
    def forward(self, x):
        return self.lstm(self.first(x).unsqueeze(0), (self.start, self.start))[0]


class Chained(Pair):
    def forward(self, x):
        y, state = self.lstm(self.first(x).unsqueeze(0))
        return self.lstm(y, state)[0]


class Viewed(Pair):
    def forward(self, x):
        return self.lstm(self.first(x).view(x.size(0), 1, 6))[0]


class Attention(Pair):
    def forward(self, x):
        return torch.softmax(self.first(x)[:, :].unsqueeze(-1), -1)


class Overwritten(Pair):
    def forward(self, x):
        y = self.first(x)
        y[:] = torch.tanh(y)
        return y


class Remembering(Pair):
    def __init__(self):
        super().__init__()
        self.hidden = torch.zeros(1, 6)


class Kept(Remembering):
    def forward(self, x):
        y = self.cell(self.first(x), self.hidden)
        self.hidden = y
        return self.last(y)


class Altered(Remembering):
    def forward(self, x):
        y = torch.relu(self.cell(self.first(x), self.hidden))
        self.hidden.copy_(y)
        return y


class NotKept(Remembering):
    def forward(self, x):
        return self.cell(self.first(x), self.hidden)


def tiny_epsilon():
    return nn.Sequential(nn.BatchNorm1d(3, eps=1e-8), nn.Linear(3, 2))


def halve(_module, _inputs, output):
    return output / 2


class Called:
    def __init__(self, function, argument):
        self.call = function, (argument,)

    def __reduce__(self):
        return self.call


def prepared(case, module):
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(
                torch.from_numpy(case.uniform(*tensor.shape)) + 2 * ("_var" in name)
            )
    return module.eval(), torch.from_numpy(case.uniform(STEPS, 3))


def save_script(case, module):
    """Leaves out the records of where the source was."""
    module.save(case.path)
    with zipfile.ZipFile(case.path) as archive:
        members = {
            name: archive.read(name)
            for name in archive.namelist()
            if "debug" not in name
        }
    with zipfile.ZipFile(case.path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def write_state_dicts(folder):
    def lightning(net):
        state = {f"model._orig_mod.{name}": x for name, x in net.state_dict().items()}
        return {
            "state_dict": state,
            "epoch": 3,
            "hyper_parameters": argparse.Namespace(rate=1e-3, seed=2**70),
        }

    def in_views(net):
        """Each is transposed or in another type, within a larger storage."""
        views = {
            name: torch.stack([x, x], -1)[..., 1]
            for name, x in net.state_dict().items()
        }
        return views | {"head.weight": net.head.weight.t().double().contiguous().t()}

    def reparametrised(net):
        net = copy.deepcopy(net)
        parametrizations.weight_norm(net.hidden)
        nn.utils.weight_norm(net.head, dim=1)
        nn.utils.weight_norm(net.rnn, "weight_hh_l0", dim=None)
        prune.identity(net.rnn, "weight_ih_l1")
        return net.state_dict()

    def as_python_2(net):
        """Such a dict is called with its pairs, and a parameter with its data."""
        pairs = [[n, Called(nn.Parameter, x)] for n, x in net.state_dict().items()]
        return Called(collections.OrderedDict, pairs)

    for name, contents, options in (
        ("torch_python_2.pth", as_python_2, {"_use_new_zipfile_serialization": False}),
        ("torch_parallel.pth", lambda net: nn.DataParallel(net).state_dict(), {}),
        (
            "torch_before_1_6.pth",
            Net.state_dict,
            {"_use_new_zipfile_serialization": False},
        ),
        ("torch_lightning.ckpt", lightning, {"pickle_protocol": 5}),
        ("torch_views.pt", in_views, {}),
        ("torch_weight_norm.pt", reparametrised, {}),
        ("torch_module.pt", lambda net: net, {}),
    ):
        case = Case(folder / name)
        net, x = prepared(case, Net())
        torch.save(contents(net), case.path, **options)
        case.expect(x, net(x), Net.LAYERS)
    case.expect_refusal(
        'does not say what its class "Net" computes', suffix="_unlisted"
    )


def write_policy(folder):
    case = Case(folder / "torch_rsl_rl.pt")
    actor, critic = (
        nn.Sequential(nn.Linear(3, 4), nn.ELU(), nn.Linear(4, n)) for n in (2, 1)
    )
    both, x = prepared(case, nn.ModuleDict({"actor": actor, "critic": critic}))
    mean, deviation = torch.from_numpy(case.uniform(2, 1, 3)).abs()
    norm = {
        "_mean": mean,
        "_var": deviation**2,
        "_std": deviation,
        "count": torch.tensor(9),
    }
    contents = {
        "model_state_dict": both.state_dict() | {"std": torch.ones(2)},
        "optimizer_state_dict": {"state": {0: {"exp_avg": torch.ones(3)}}},
        "obs_norm_state_dict": norm,
        "critic_obs_norm_state_dict": norm | {"_mean": -mean},
        "infos": None,
    }
    torch.save(contents, case.path)
    for suffix, name, centre in ("", "actor", mean), ("_critic", "critic", -mean):
        y = both[name]((x - centre) / (deviation + 1e-2))
        case.expect(
            x, y, f"--layers linear:{name}.0,elu,linear:{name}.2", suffix=suffix
        )


def write_clamped_policy(folder):
    """As rl_games saves it, under a name that holds "critic"."""
    case = Case(folder / "torch_rl_games.pth")
    actor, x = prepared(case, nn.Linear(3, 2))
    mean, variance = torch.tensor([0.1, 0, -0.3]), torch.tensor([1, 1e-3, 0.01])
    norm = {"running_mean": mean, "running_var": variance, "count": torch.tensor(9.0)}
    model = {f"running_mean_std.{name}": x for name, x in norm.items()}
    model |= actor.state_dict(prefix="actor_critic.mu.")
    torch.save({"model": model}, case.path)
    y = actor(((x - mean) / (variance + 1e-5).sqrt()).clamp(-5, 5))
    case.expect(x, y, "--layers linear:actor_critic.mu")


def write_code(folder):
    """What only looks like a chain is refused."""
    for build, how, refusal in (
        (InPlace, "script", None),
        (LastState, "script", None),
        (LastState, "trace", None),
        (GroupSoftmax, "script", "a part of the features"),
        (Shuffled, "trace", "torch.transpose("),
        (Truncated, "script", "torch.to("),
        (Both, "script", "several results"),
        (Forgetful, "script", "starts afresh"),
        (OneFrame, "script", "starts afresh"),
        (OneFrame, "trace", "starts afresh"),
        (Started, "trace", "CONSTANTS"),
        (Chained, "script", "another's state"),
        (Viewed, "trace", "starts afresh"),
        (Attention, "script", "a part of the features"),
        (Overwritten, "script", "torch.copy_("),
        (Kept, "script", None),
        (Altered, "script", "another's state"),
        (NotKept, "script", "starts afresh"),
        (tiny_epsilon, "trace", None),
    ):
        case = Case(folder / f"torch_{how}_{build.__name__.lower()}.pt")
        net, x = prepared(case, build())
        save_script(
            case, torch.jit.script(net) if how == "script" else torch.jit.trace(net, x)
        )
        if refusal:
            case.expect_refusal(refusal)
        elif build is Kept:
            case.expect(x, torch.cat([net(step[None]) for step in x]))
        else:
            case.expect(x, torch.cat([net(x[: i + 1])[-1:] for i in range(STEPS)]))


@torch.no_grad()
def write_all(folder):
    write_clamped_policy(folder)
    write_code(folder)
    case = Case(folder / "torch_normed_module.pt")
    net, x = prepared(case, nn.Sequential(nn.utils.weight_norm(nn.Linear(3, 2))))
    torch.save(net, case.path)  # With the weight from before it was prepared.
    case.expect(x, net(x))
    case = Case(folder / "torch_hooked.pt")
    net.register_forward_hook(halve)
    torch.save(net, case.path)
    case.expect_refusal("has a hook")
    write_state_dicts(folder)
    write_policy(folder)
    case = Case(folder / "torch_sequential.pt")
    net, x = prepared(case, every_activation())
    torch.save(net, case.path)
    case.expect(x, net(x))
    for how in "script", "trace":
        for name, build in (
            ("activations", every_activation),
            ("actor", ActorCritic),
            ("residual", Residual),
        ):
            case = Case(folder / f"torch_{how}_{name}.pt")
            net, x = prepared(case, build())
            save_script(
                case,
                torch.jit.script(net) if how == "script" else torch.jit.trace(net, x),
            )
            if build is Residual:
                case.expect_refusal("torch.add(")
            else:
                case.expect(x, net(x)[1] if build is ActorCritic else net(x))
            if build is ActorCritic:
                layers = (
                    "--layers gru:memory,rnn_relu:relay,linear:actor.0,linear:actor.1"
                )
                case.expect_refusal("leaky_relu=0.3", layers, "_unactivated")
