"""Train the text detector that covers patient text in stored pictures.

It is a small fully convolutional network, and learns from random text drawn over real tissue:

    python -m relook_train.lettering ../shared/data/train /usr/share/fonts lettering.onnx
"""

import string
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from numpy.typing import ArrayLike
from PIL import ImageFont
from torch import nn

from relook.arrays import Floats, Image
from relook.images import list_images, read_image

HEIGHT, WIDTH = 96, 160  # pixels of a training patch
STRIDE = 8  # pixels for each cell of the network's output
BATCH = 32
ALPHABETS = (
    *[string.ascii_uppercase, string.ascii_lowercase, string.digits + "0011-/:."] * 3,
    string.ascii_letters + string.digits + ",.:#()ÄÉÖÑüé",
    "".join(map(chr, range(0x410, 0x450))),  # Cyrillic
    "".join(map(chr, range(0x4E00, 0x5200))),  # Chinese and Japanese
)
WORD_LENGTHS = (1, 2, 2, 3, 3, 4, 5, 6, 8)
SYMBOL_FONTS = ("D050000L", "Symbol", "Emoji", "Math", "opens")
USUAL_COLOURS = [(255, 255, 255)] * 5 + [
    (0, 0, 0),
    (0, 200, 0),
    (0, 255, 255),
    (255, 255, 0),
    (190, 190, 190),
]


def build_network() -> nn.Sequential:
    """RGB from 0 to 255 in; a logit of text for every 8 x 8 pixels out."""
    layers: list[nn.Module] = []
    # Inputs, outputs, kernel, stride and dilation. A line is told from glints by what lies beside it.
    for inputs, outputs, kernel, stride, dilation in (
        (3, 16, 4, 2, 1),
        (16, 32, 4, 2, 1),
        (32, 32, 4, 2, 1),
        (32, 32, 3, 1, 1),
        (32, 32, 3, 1, 2),
        (32, 32, 3, 1, 1),
    ):
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation, dilation, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(32, 1, 1))


class Patches:
    """Draws training patches: tissue with glints, and on half of them lines of text."""

    def __init__(self, data: Path, fonts: Path, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        paths = [path for folder in sorted(data.glob("*/images")) for path in list_images(folder)[::2]]
        # Processors write their own text on the left, where it would be learnt as tissue.
        self._tissue = [image[:, image.shape[1] * 9 // 20 :].copy() for image in map(read_image, paths)]
        faces = [
            path
            for path in sorted(fonts.rglob("*.[ot]t[fc]"))
            if not any(name in path.name for name in SYMBOL_FONTS)
        ]
        self._lines = [self._line(faces[index % len(faces)]) for index in range(5000)]

    def draw(self) -> tuple[Image, Floats]:
        """A patch, and the share of each output cell that lies on a line of text."""
        random = self._random
        patch, label = self._background(), np.zeros((HEIGHT, WIDTH), np.float32)
        for _ in range(random.choice([0, 0, 0, 1, 2, 3])):
            self._write(patch, label)
        if random.random() < 0.4:
            patch = cv2.GaussianBlur(patch, (5, 5), random.uniform(0.4, 1))
        jpeg = cv2.imencode(
            ".jpg", patch[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 98))]
        )
        cells = cv2.resize(label, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR_RGB)), cells

    def _line(self, face: Path) -> Image:
        """The ink of a few random words, cropped to their height."""
        random = self._random
        words = [
            "".join(
                random.choice(list(ALPHABETS[random.integers(len(ALPHABETS))]), random.choice(WORD_LENGTHS))
            )
            for _ in range(random.integers(2, 4))
        ]
        if random.random() < 0.1:
            words[0] = words[0][0] * 7  # record numbers are often padded with zeros
        text = " ".join(word.title() if random.random() < 0.3 else word for word in words)
        is_blocky = random.random() < 0.2
        font = ImageFont.truetype(face, 12 if is_blocky else 32)
        mask = font.getmask(" ".join(text) if random.random() < 0.08 else text, "1" if is_blocky else "L")
        ink = np.array(mask, np.uint8).reshape(mask.size[::-1])
        if not ink.any():
            return self._line(face)
        x, y, w, h = cv2.boundingRect(ink)
        zoom = 3 if is_blocky else 1
        return ink[y : y + h, x : x + w].repeat(zoom, 0).repeat(zoom, 1)

    def _background(self) -> Image:
        """Of a few crops, the one with the most glints: those are what passes for text."""
        random, crops = self._random, []
        for _ in range(random.choice([1, 4, 12])):
            image = self._tissue[random.integers(len(self._tissue))]
            scale = min(random.uniform(0.55, 2), len(image) / HEIGHT, image.shape[1] / WIDTH)
            height, width = int(HEIGHT * scale), int(WIDTH * scale)
            top, left = random.integers(len(image) - height + 1), random.integers(image.shape[1] - width + 1)
            crops.append(image[top : top + height, left : left + width])
        crop = max(crops, key=lambda one: np.count_nonzero(np.diff(one[::3, ::3, 2] > 190)))
        patch = cv2.flip(cv2.resize(crop, (WIDTH, HEIGHT)), int(random.integers(-1, 2)))
        if random.random() < 0.15:  # a moving glint is drawn out into a stroke, much like a letter's
            end = random.integers(9, size=2)
            patch = cv2.dilate(patch, cv2.line(np.zeros((9, 9), np.uint8), end.tolist(), (4, 4), 1))
        if random.random() < 0.15:  # interlacing shows it twice
            patch[::2] = np.roll(patch[::2], random.integers(-5, 6, 2), (0, 1))
        if random.random() < 0.4:  # processors sharpen, which rings every glint with a dark line
            amount = random.uniform(0.3, 2)
            patch = cv2.addWeighted(patch, 1 + amount, cv2.blur(patch, (5, 5)), -amount, 0)
        colours = np.diag(random.uniform(0.8, 1.2, 3) * random.uniform(0.6, 1.25))
        if random.random() < 0.1:  # narrow-band light and dye
            colours = colours[random.permutation(3)]
        patch = cv2.transform(patch, colours)
        if random.random() < 0.15:  # scopes that take each colour in turn draw moving glints in three
            patch[..., 1] = np.roll(patch[..., 1], random.integers(-4, 5, 2), (0, 1))
        if random.random() < 0.1:  # the edge of a panel is no text
            corner = random.integers((WIDTH, HEIGHT))
            colour = random.integers(256, size=3) * random.integers(2)
            cv2.rectangle(
                patch, corner.tolist(), (corner + random.integers(-150, 150, 2)).tolist(), colour.tolist(), -1
            )
        return np.asarray(patch)

    def _write(self, patch: Image, label: Floats) -> None:
        random = self._random
        line = self._lines[random.integers(len(self._lines))]
        height = round(np.exp(random.uniform(np.log(6), np.log(40))))
        width = max(round(line.shape[1] * height / len(line) * random.uniform(0.75, 1.3)), 4)
        ink: Floats = cv2.resize(line, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        left, top = random.integers(-width // 2, WIDTH - min(width, 50)), random.integers(HEIGHT - height)
        placing = np.array([[1, 0, left], [0, 1, top]], np.float32)
        ink = cv2.warpAffine(ink, placing, (WIDTH, HEIGHT)) * min(random.uniform(0.6, 2), 1)
        box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        is_usual = random.random() < 0.65
        colour = (
            USUAL_COLOURS[random.integers(len(USUAL_COLOURS))] if is_usual else random.integers(256, size=3)
        )
        if label[box].any() or np.abs(cv2.mean(patch[box])[:3] - np.array(colour)).max() < 40:
            return  # it could not be read
        layers: list[tuple[Floats, ArrayLike]] = [(ink, colour)]
        if random.random() < 0.25:  # an outline or a shadow
            layers.insert(0, (cv2.dilate(ink, np.ones((random.integers(2, 4),) * 2)), (0, 0, 0)))
        for alpha, paint in layers:
            patch[box] = patch[box] + alpha[box][..., None] * (np.array(paint, np.float32) - patch[box])
        label[box] = 1


def train(data: Path, fonts: Path, out: Path, steps: int = 6500) -> None:
    """Train on the sets in DATA with the fonts under FONTS, and write the ONNX file OUT."""
    torch.manual_seed(0)
    patches, network = Patches(data, fonts), build_network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        pictures, labels = zip(*(patches.draw() for _ in range(BATCH)), strict=True)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float())[:, 0]
        losses = nn.functional.binary_cross_entropy_with_logits(
            logits.float(), torch.from_numpy(np.stack(labels)), reduction="none"
        ).flatten()
        loss = losses.topk(len(losses) // 4).values.mean()  # most cells are plain tissue, and teach nothing
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 3, HEIGHT, WIDTH),),
        out,
        input_names=["picture"],
        output_names=["logits"],
        dynamic_axes={"picture": {2: "height", 3: "width"}},
        dynamo=False,
    )


if __name__ == "__main__":
    typer.run(train)
