"""ResDGCNN, PVSegNet and PointNet++ in plain PyTorch, at our sizes, as such ports usually are.

Features are (batch, channels, points). Searches are dense distance matrices, edge layers run on
every edge, and voxel convolutions run on the whole grid.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

# The usual port of PointNet++ sorts each row for its balls and parents. `topk` is much faster.
SORT_WHOLE_ROWS = False


def mlp(dims: int, widths: list[int], slope: float = 0.0) -> nn.Sequential:
    convolution, norm = [(nn.Conv1d, nn.BatchNorm1d), (nn.Conv2d, nn.BatchNorm2d)][dims - 1]
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        activation = nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)
        layers += [convolution(before, after, 1, bias=False), norm(after), activation]
    return nn.Sequential(*layers)


def linear_norm(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(before, after, 1, bias=False), nn.BatchNorm1d(after))


def squared_distances(queries: Tensor, points: Tensor) -> Tensor:
    products = -2 * queries.transpose(1, 2) @ points
    return products + queries.square().sum(1)[:, :, None] + points.square().sum(1)[:, None]


def smallest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if SORT_WHOLE_ROWS:
        ordered, index = values.sort(-1)
        return ordered[..., :count], index[..., :count]
    return values.topk(count, largest=False)


def pick(x: Tensor, index: Tensor) -> Tensor:
    rows = torch.arange(len(x)).view(-1, *[1] * (index.ndim - 1))
    return x.transpose(1, 2)[rows, index].movedim(-1, 1)


class ResDGCNN(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        blocks = ([18, 64, 64], [128, 64, 64], [128, 64])
        self.edges = nn.ModuleList(mlp(2, widths, 0.2) for widths in blocks)
        self.activated = nn.ModuleList(mlp(1, [64, 64], 0.2) for _ in range(2))
        self.plain = nn.ModuleList(linear_norm(64, 64) for _ in range(2))
        self.wide = mlp(1, [192, 1024], 0.2)
        self.head = nn.Sequential(
            mlp(1, [1216, 512, 256], 0.2), nn.Dropout(0.3), nn.Conv1d(256, classes, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for block, edges in enumerate(self.edges):
            with torch.no_grad():
                space = x if block else x[:, :3]
                neighbours = squared_distances(space, space).topk(20, largest=False).indices
            centre = x[..., None].expand(-1, -1, -1, 20)
            x = edges(torch.cat([pick(x, neighbours) - centre, centre], 1)).max(-1).values
            if block < 2:
                x = functional.leaky_relu(self.activated[block](x) + self.plain[block](x), 0.2)
            outputs.append(x)
        x = torch.cat(outputs, 1)
        cloud = self.wide(x).max(-1, keepdim=True).values.expand(-1, -1, x.shape[-1])
        return self.head(torch.cat([cloud, x], 1))


class PVConv(nn.Module):
    def __init__(self, before: int, after: int, resolution: int) -> None:
        super().__init__()
        self.resolution = resolution
        layers: list[nn.Module] = []
        for width in (before, after):
            layers += [
                nn.Conv3d(width, after, 3, padding=1),
                nn.BatchNorm3d(after),
                nn.LeakyReLU(0.1, True),
            ]
        self.voxels = nn.Sequential(*layers)
        squeeze, excite = nn.Linear(after, after // 8, False), nn.Linear(after // 8, after, False)
        self.gate = nn.Sequential(squeeze, nn.ReLU(), excite, nn.Sigmoid())
        self.points = mlp(1, [before, after])

    def forward(self, x: Tensor, xyz: Tensor) -> Tensor:
        side = self.resolution
        centred = xyz - xyz.mean(-1, keepdim=True)
        reach = centred.norm(dim=1).amax(-1)[:, None, None]
        position = ((centred / (2 * reach) + 0.5) * side).clamp(0, side - 1)
        cell = (position.round().long() * torch.tensor([side * side, side, 1])[:, None]).sum(
            1, True
        )
        sums = x.new_zeros(*x.shape[:2], side**3).scatter_add(2, cell.expand_as(x), x)
        counts = x.new_zeros(len(x), 1, side**3).scatter_add(2, cell, torch.ones_like(x[:, :1]))
        grid = self.voxels((sums / counts.clamp(min=1)).view(*x.shape[:2], side, side, side))
        grid = grid * self.gate(grid.mean((2, 3, 4)))[..., None, None, None]
        where = (position.flip(1).transpose(1, 2) / (side - 1) * 2 - 1)[:, None, None]
        return functional.grid_sample(grid, where, align_corners=True)[:, :, 0, 0] + self.points(x)


class OrientationEncoding(nn.Module):
    """Given our shortcut of searching 32 neighbours; a search of all points is far slower."""

    def __init__(self, before: int, after: int, radius: float) -> None:
        super().__init__()
        self.radius = radius
        self.stacks = nn.ModuleList(self._stack(width + 3, after) for width in (before, after))
        self.skip = linear_norm(before, after)

    @staticmethod
    def _stack(before: int, after: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for width in (before, after, after):
            layers += [
                nn.Conv2d(width, after, (1, 2), (1, 2), bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(True),
            ]
        return nn.Sequential(*layers[:-1])

    def forward(self, x: Tensor, xyz: Tensor) -> Tensor:
        with torch.no_grad():
            squared, near = squared_distances(xyz, xyz).topk(32, largest=False)
            octant = (
                (pick(xyz, near) > xyz[..., None]) * torch.tensor([4, 2, 1])[:, None, None]
            ).sum(1)
            octant[squared > self.radius**2] = 8
            octant[..., 0] = 8
            found, first = (octant[..., None] == torch.arange(8)).max(2)
            octants = torch.where(found, near.gather(2, first), near[..., :1])
        offsets, encoded = pick(xyz, octants) - xyz[..., None], x
        for number, stack in enumerate(self.stacks):
            encoded = encoded.relu() if number else encoded
            encoded = stack(torch.cat([offsets, pick(encoded, octants)], 1))[..., 0]
        return (encoded + self.skip(x)).relu()


def farthest_points(xyz: Tensor, count: int) -> Tensor:
    gaps = torch.full_like(xyz[:, 0], torch.inf)
    picks = torch.zeros(len(xyz), count, dtype=torch.long)
    for number in range(1, count):
        gaps = torch.minimum(gaps, (xyz - pick(xyz, picks[:, number - 1, None])).square().sum(1))
        picks[:, number] = gaps.argmax(1)
    return picks


def interpolate(x: Tensor, xyz: Tensor, finer: Tensor) -> Tensor:
    squared, parents = smallest(squared_distances(finer, xyz), 3)
    weights = functional.normalize(1 / squared.clamp(min=1e-10), p=1, dim=-1)
    return (pick(x, parents) * weights[:, None]).sum(-1)


class SetAbstraction(nn.Module):
    def __init__(self, centres: int, radius: float, widths: list[int]) -> None:
        super().__init__()
        self.centres, self.radius, self.mlp = centres, radius, mlp(2, [widths[0] + 3, *widths[1:]])

    def forward(self, x: Tensor, xyz: Tensor) -> tuple[Tensor, Tensor]:
        count = xyz.shape[-1]
        centres = pick(xyz, farthest_points(xyz, self.centres))
        inside = squared_distances(centres, xyz) <= self.radius**2
        balls = smallest(torch.where(inside, torch.arange(count), count), 32)[0]
        balls = torch.where(balls < count, balls, balls[..., :1])
        edges = torch.cat([pick(xyz, balls) - centres[..., None], pick(x, balls)], 1)
        return self.mlp(edges).max(-1).values, centres


class PVSegNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        down = ([3, 32, 32], [64] * 4, [128] * 4, [])
        self.down = nn.ModuleList(
            nn.ModuleList(PVConv(*pair, side) for pair in itertools.pairwise(widths))
            for widths, side in zip(down, (32, 16, 8, 8), strict=True)
        )
        encodings = ((32, 64, 0.1), (64, 128, 0.25), (128, 256, 0.5), (256, 512, 0.5))
        self.encode = nn.ModuleList(OrientationEncoding(*sizes) for sizes in encodings)
        levels = [(1024, 0.1, [64, 32, 64]), (256, 0.2, [128, 64, 128])]
        levels += [(64, 0.4, [256, 128, 256]), (16, 0.8, [512, 256, 256, 512])]
        self.abstract = nn.ModuleList(SetAbstraction(*sizes) for sizes in levels)
        decoder = ([768, 256, 256], [384, 256, 256], [320, 256, 128], [131, 128, 128, 64])
        self.propagate = nn.ModuleList(mlp(1, widths) for widths in decoder)
        self.up = nn.ModuleList(
            nn.ModuleList(PVConv(width, width, side) for _ in range(count))
            for width, count, side in ((256, 1, 8), (256, 1, 8), (128, 2, 16), (64, 1, 32))
        )
        self.head = nn.Sequential(mlp(1, [64, 128]), nn.Dropout(0.5), nn.Conv1d(128, classes, 1))

    def forward(self, x: Tensor) -> Tensor:
        xyz, skips = x, []
        for blocks, encode, abstract in zip(self.down, self.encode, self.abstract, strict=True):
            skips.append((x, xyz))
            for block in blocks:
                x = block(x, xyz)
            x, xyz = abstract(encode(x, xyz), xyz)
        for propagate, blocks in zip(self.propagate, self.up, strict=True):
            skip, finer = skips.pop()
            x, xyz = propagate(torch.cat([interpolate(x, xyz, finer), skip], 1)), finer
            for block in blocks:
                x = block(x, xyz)
        return self.head(x)


class PointNet2(nn.Module):
    """The scene segmentation layout, which the default network is timed against."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        levels = [(1024, 0.1, [3, 32, 32, 64]), (256, 0.2, [64, 64, 64, 128])]
        levels += [(64, 0.4, [128, 128, 128, 256]), (16, 0.8, [256, 256, 256, 512])]
        self.abstract = nn.ModuleList(SetAbstraction(*sizes) for sizes in levels)
        decoder = ([768, 256, 256], [384, 256, 256], [320, 256, 128], [131, 128, 128, 128])
        self.propagate = nn.ModuleList(mlp(1, widths) for widths in decoder)
        self.head = nn.Sequential(mlp(1, [128, 128]), nn.Dropout(0.5), nn.Conv1d(128, classes, 1))

    def forward(self, x: Tensor) -> Tensor:
        xyz, skips = x, []
        for abstract in self.abstract:
            skips.append((x, xyz))
            x, xyz = abstract(x, xyz)
        for propagate in self.propagate:
            skip, finer = skips.pop()
            x, xyz = propagate(torch.cat([interpolate(x, xyz, finer), skip], 1)), finer
        return self.head(x)
