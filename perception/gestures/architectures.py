# pyright: reportUnknownMemberType=false
"""The gesture paper's five networks. It gives their kinds and their last two layers; the sizes are ours."""

import torch
from torch import Tensor, nn

from .paper import FEATURES, FRAMES, graph_edges

WIDTH = 128
"""Features that each network hands to the paper's two fully connected layers."""


class Cnn(nn.Module):
    """Convolutions over the descriptor image."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for given, made in ((3, 16), (16, 32), (32, 32)):
            layers += [nn.Conv2d(given, made, 3, 2, 1), nn.BatchNorm2d(made), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d((3, 20)), nn.Flatten())
        self.out = nn.Linear(32 * 3 * 20, WIDTH)

    def forward(self, images: Tensor) -> Tensor:
        return self.out(self.layers(images.permute(0, 3, 1, 2))).relu()


class BiLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(FEATURES, WIDTH // 2, batch_first=True, bidirectional=True)

    def forward(self, arrays: Tensor) -> Tensor:
        return self.lstm(arrays)[0].mean(1)


class ConvLstm(nn.Module):
    """An LSTM whose gates are convolutions along the features. Each step takes seven frames."""

    def __init__(self) -> None:
        super().__init__()
        self.given, self.kept = nn.Conv1d(7, 64, 6, 3), nn.Conv1d(16, 64, 3, padding=1)
        self.out = nn.Linear(16 * 154, WIDTH)

    def forward(self, arrays: Tensor) -> Tensor:
        hidden = cell = arrays.new_zeros(len(arrays), 16, 154)
        for frames in arrays.chunk(FRAMES // 7, 1):
            admit, keep, show, news = (self.given(frames) + self.kept(hidden)).chunk(4, 1)
            cell = (keep + 1).sigmoid() * cell + admit.sigmoid() * news.tanh()
            hidden = show.sigmoid() * cell.tanh()
        return self.out(hidden.flatten(1)).relu()


class StGcn(nn.Module):
    """Blocks that mix each joint with its neighbours in the graph, then with itself in nearby frames."""

    def __init__(self) -> None:
        super().__init__()
        edges = torch.from_numpy(graph_edges())
        self.neighbours = edges / edges.sum(1, keepdim=True)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(2 * given, made, 1),
                nn.ReLU(),
                nn.Conv2d(made, made, (5, 1), (stride, 1), (2, 0)),
                nn.BatchNorm2d(made),
                nn.ReLU(),
            )
            for given, made, stride in ((10, 16, 4), (16, 32, 3))
        )
        self.out = nn.Linear(32 * 64, WIDTH)

    def forward(self, nodes: Tensor) -> Tensor:
        for block in self.blocks:
            mixed = torch.cat([nodes, self.neighbours @ nodes], -1)
            nodes = block(mixed.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.out(nodes.mean(1).flatten(1)).relu()


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.places = nn.Linear(FEATURES, 64), nn.Parameter(0.1 * torch.randn(FRAMES, 64))
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(64, 4, 128, 0.0, batch_first=True) for _ in "12")
        )
        self.out = nn.Linear(64, WIDTH)

    def forward(self, arrays: Tensor) -> Tensor:
        return self.out(self.layers(self.embed(arrays) + self.places).mean(1)).relu()


def build(method: str, classes: int) -> nn.Module:
    kinds = {"cnn": Cnn, "bilstm": BiLstm, "convlstm": ConvLstm, "stgcn": StGcn, "transformer": Transformer}
    return nn.Sequential(
        kinds[method](), nn.Dropout(0.3), nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, classes)
    )
