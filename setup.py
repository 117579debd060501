"""Build the package from the values in settings.ini."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
parser = ConfigParser()
parser.read_string((HERE / "settings.ini").read_text(encoding="utf-8"))
settings = parser["DEFAULT"]
extras = {name: settings[f"{name}_requirements"].split() for name in ("train", "dask", "dev")}
extras["dev"] += extras["train"] + extras["dask"]

setup(
    description=settings["description"],
    keywords=settings["keywords"].split(),
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=" + settings["min_python"],
    install_requires=settings["requirements"].split(),
    extras_require=extras,
    entry_points={"console_scripts": settings["console_scripts"].split()},
    package_dir={"": "."},  # an editable install then puts the clone on the path, so notebooks find tools/
    packages=find_packages(include=["tlfcc", "tlfcc.*"]),
    package_data={"tlfcc": ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
)
