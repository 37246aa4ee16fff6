"""For pip, without ROS. colcon builds from CMakeLists.txt and ignores this file."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")
# Each file is named, because the setuptools of Ubuntu 22.04 does not follow ** into folders.
data = [
    str(path.relative_to("uast_ros"))
    for path in Path("uast_ros").rglob("[!.]*")
    if path.is_file() and path.suffix not in (".py", ".pyc")
]

setup(
    name="uast_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["uast_ros*"]),
    package_data={"uast_ros": data},
    install_requires=[
        "av>=17",
        "backports.zstd; python_version < '3.14'",
        "lz4",
        "numpy>=1.21",
        "opencv-python-headless>=4.5.4",
        "openvino>=2025.4",
        "pyyaml",
        "rosbags>=0.11.9",
        "safetensors>=0.4",
        "simplejpeg>=1.8",
        "tqdm",
    ],
    extras_require={
        "train": ["torch>=2.6", "huggingface-hub", "nncf>=3", "onnx", "scipy"],
        "halmstad": ["mat-io"],
        "plot": ["matplotlib"],
        # Toolkits 0.8.1 and 0.9.0 fail on runs with restarts, and attributee 0.1.10 on import.
        "vot": ["vot-toolkit==0.7.4", "attributee<0.1.10"],
    },
    entry_points={"console_scripts": ["uast = uast_ros.cli.main:main"]},
)
