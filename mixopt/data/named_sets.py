"""Public data sets by name. They come from their publishers, pinned by commit and checksum."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from mixopt.errors import FileError, Place
from mixopt.files import cache_folder
from mixopt.tables.sources import read_bytes

HOST = "https://raw.githubusercontent.com"
TIMEOUT = 20  # seconds


@dataclass(frozen=True)
class NamedSet:
    repository: str
    commit: str
    path: str
    sha256: str
    credit: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    @property
    def file(self) -> str:
        return self.path.rpartition("/")[2]

    def is_at(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(read_bytes(path)).hexdigest() == self.sha256


DATASETS = {
    "bam": NamedSet(
        "iterateccvoelker/Sequential-Learning-for-AAB-discovery",
        "e20e66e85b56004e5cecc96853e1f4978f32cf97",
        "AAC_data_Publish.xlsx",
        "ab664216e7f932b3dafcb4395c01e40ed1528c146d964b7642b22aa4f479113e",
        'Völker et al. 2021, "Sequential learning to accelerate discovery of alkali-activated binders". CC0',
    ),
    "boxcrete": NamedSet(
        "facebookresearch/SustainableConcrete",
        "766127666a1bcb55efcfa4e0f63719009a32db93",
        "data/boxcrete_data.csv",
        "a0b16dfe064068e6d13195805d942a86e8999a7e5ef715b3be8230b1228f8770",
        "Baten, Iqbal, Ament, Kusuma and Garg, arXiv 2603.21525. MIT licence, copyright Meta Platforms",
    ),
    "one_part": NamedSet(
        "vnageshwaran-de/geopolymer-ml-design",
        "c2f7363509c8e15c05ca1897829045dd78dc24c8",
        "data/onepart_geopolymer_dataset.csv",
        "187f6361c137c368386790984f553ec9742d531d8ea25b3963066f71a351501b",
        "Nageshwaran, Amritphale and Ezekiel, mainly from Faridmehr et al., Materials 16:2348, 2023. CC BY 4.0",
    ),
}


def fetch(name: str) -> Path:
    """The data set's file: from the folder that MIXOPT_DATA names, else from the cache, downloaded on first use."""
    dataset, own = DATASETS[name], os.environ.get("MIXOPT_DATA")
    path = (Path(own) if own else cache_folder() / "datasets") / dataset.file
    if dataset.is_at(path):
        return path
    remedy = f"Save {dataset.url} as {path}"
    if own:
        fault = "is not the published file: its SHA-256 differs" if path.exists() else "does not exist"
        text = f"the data set '{name}': {path} {fault}. {remedy}, or unset MIXOPT_DATA to download it"
        raise FileError(text, Place(str(path)))
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        download, checksum = pooch.HTTPDownloader(timeout=TIMEOUT), f"sha256:{dataset.sha256}"
        pooch.retrieve(dataset.url, checksum, dataset.file, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        fault = "the file received has another SHA-256" if "SHA256" in str(error) else type(error).__name__
        remedy += ", or in a folder that MIXOPT_DATA names"
        raise FileError(f"the data set '{name}' could not be downloaded ({fault}). {remedy}") from None
    return path
