"""The trainer beside plain DataLoader loops, on the same networks and data in the same run.

python benchmarks/training.py           the tabular MLP on one CPU thread (under a minute)
python benchmarks/training.py --cuda    that, then ResNet-20 and TabNet on the GPU (a few minutes)

A time is a whole training call, set-up included, after one call to warm up. The data are random, with the shapes of
Dry Bean and of CIFAR-10.
"""

import argparse
import math
import os
import time
from functools import partial

import numpy as np
import torch
from common import best_times, save
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import transforms

from tlfcc.train import Augment, Recipe, build_model, fit_classifier

BATCH = 128
AUGMENT = Augment(mean=(0.5, 0.5, 0.5), std=(0.25, 0.25, 0.25))


class Pictures(Dataset):
    """Images in memory, read and augmented one at a time as by torchvision's CIFAR10."""

    def __init__(self, images, labels):
        self.images, self.labels = np.ascontiguousarray(images.permute(0, 2, 3, 1)), labels.tolist()
        self.transform = transforms.Compose(
            [
                transforms.RandomCrop(32, padding=4),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize(AUGMENT.mean, AUGMENT.std),
            ]
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.images[row])), self.labels[row]


def plain_loop(build, dataset, device, epochs, workers=0, tuned=False):
    """The loop of the tutorials. It never reads the loss, which would stall a GPU."""
    layout = torch.channels_last if tuned else torch.preserve_format
    model = build().to(device, memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)
    parallel = {"num_workers": workers, "persistent_workers": True, "pin_memory": True} if workers else {}
    loader = DataLoader(dataset, BATCH, shuffle=True, **parallel)
    for _ in range(epochs):
        for inputs, labels in loader:
            inputs = inputs.to(device, non_blocking=True, memory_format=layout)
            labels = labels.to(device, non_blocking=True)
            optimizer.zero_grad()
            if tuned:
                with torch.autocast(device, torch.bfloat16):
                    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            else:
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            loss.backward()
            optimizer.step()


def trainer(build, data, device, epochs, **options):
    fit_classifier(build(), data, Recipe(epochs=epochs, batch_size=BATCH), device=device, progress=False, **options)


def clock():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def measure(network, device, n_rows, epochs, repeats, variants):
    """Milliseconds per step for each variant, and the seconds that its first call took for one epoch."""
    first = best_times({name: partial(run, epochs=1) for name, run in variants.items()}, 1, clock)
    print("first calls, in seconds:", {name: round(seconds, 2) for name, seconds in first.items()}, flush=True)
    best = best_times({name: partial(run, epochs=epochs) for name, run in variants.items()}, repeats, clock)
    steps = epochs * math.ceil(n_rows / BATCH)
    step_ms = {name: round(1000 * seconds / steps, 4) for name, seconds in best.items()}
    print(network, "on", device, step_ms, flush=True)
    return {
        "network": network,
        "device": torch.cuda.get_device_name() if device == "cuda" else "one CPU thread",
        "rows": n_rows,
        "epochs": epochs,
        "repeats": repeats,
        "step_ms": step_ms,
        "first_epoch_s": {name: round(seconds, 2) for name, seconds in first.items()},
    }


def tabular(name, device, epochs, repeats, n_rows=10_000):
    inputs = torch.randn(n_rows, 16)
    data, build = (inputs, inputs[:, :7].argmax(dim=1)), partial(build_model, name, 7, 16)
    variants = {
        "plain loop": partial(plain_loop, build, TensorDataset(*data), device),
        "trainer": partial(trainer, build, data, device),
    }
    return measure(name, device, n_rows, epochs, repeats, variants)


def resnet(epochs, repeats, n_rows=50_000):
    data = torch.randint(256, (n_rows, 3, 32, 32), dtype=torch.uint8), torch.randint(10, (n_rows,))
    build, workers = partial(build_model, "resnet20", 10), min(12, max(1, os.cpu_count() - 2))
    plain = partial(plain_loop, build, Pictures(*data), "cuda", workers=workers)
    ours = partial(trainer, build, data, "cuda", augment=AUGMENT)
    variants = {
        f"plain loop, {workers} workers": plain,
        f"plain loop, {workers} workers, bfloat16, channels-last": partial(plain, tuned=True),
        "trainer, cuda_graphs=False": partial(ours, cuda_graphs=False),
        "trainer": ours,
        "trainer, compile=True": partial(ours, compile=True),
    }
    return measure("resnet20", "cuda", n_rows, epochs, repeats, variants)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cuda", action="store_true", help="also measure on the GPU")
    args = parser.parse_args()
    if args.cuda and not torch.cuda.is_available():
        parser.error("--cuda needs a CUDA device")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cases = [partial(tabular, "mlp", "cpu", epochs=20, repeats=5)]
    if args.cuda:
        cases += [partial(resnet, epochs=3, repeats=2), partial(tabular, "tabnet", "cuda", epochs=4, repeats=2)]
    command, results = "python benchmarks/training.py" + " --cuda" * args.cuda, []
    for case in cases:
        results.append(case())
        save("training_cuda" if args.cuda else "training_cpu", results, ("torch", "torchvision"), command)


if __name__ == "__main__":
    main()
