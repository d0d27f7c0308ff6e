from pathlib import Path

from setuptools import find_packages, setup

TOP_LEVEL = find_packages(include=["modeling*", "data_scripts*"])

setup(
    name="hf-ssn",
    version="0.3.0",
    description="Dialogue coherence scoring and act-controlled replies for transformers",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=sorted({*find_packages(include=["hf_ssn*"]), *(f"hf_ssn.{name}" for name in TOP_LEVEL)}),
    # The two top-level folders install under hf_ssn, so that they never collide with a user's own `modeling.py`.
    # The symlinks in hf_ssn/ give a checkout the same layout.
    package_dir={"hf_ssn.modeling": "modeling", "hf_ssn.data_scripts": "data_scripts"},
    package_data={
        "": ["*.yaml", "templates/*", "static/*"],
        "hf_ssn": ["py.typed", "*.pyi"],
        "hf_ssn.modeling": ["ready/*"],
    },
    install_requires=[
        "accelerate>=1.15",
        "babel>=2.17",
        "charset-normalizer>=3.5.3",
        "datasets>=5.2",
        "defusedxml>=0.7.1",  # openpyxl uses it, when it is there, to refuse XML entities.
        "evaluate>=0.4.6",
        "filelock>=3.20",
        "huggingface-hub>=1.33",
        "jinja2>=3.1.6",
        "numpy>=2.4.6",
        "openpyxl>=3.1.5",
        "pandas>=3.1.2",
        "peft>=0.22",
        "py3langid>=0.4",
        "pyarrow>=27",
        "pydantic>=2.14",
        "python-dateutil>=4",
        "pyyaml>=6.0.5",
        "regex>=2026.12.23",
        "sacrebleu>=2.6",
        "safetensors>=0.8",
        "scikit-learn>=1.9.1",
        "scipy>=1.17.1",
        "tokenizers>=0.23.3",
        "torch>=2.11",
        "tqdm>=4.70.2",
        "transformers>=5.17,<6",
    ],
    extras_require={
        "benchmarks": ["gymnasium>=1.4", "matplotlib>=3.11.2", "nltk>=3.10.4"],
        "booking": ["gymnasium>=1.4", "matplotlib>=3.11.2"],
        "trl": ["trl>=1.20"],
        "ui": ["fastapi>=0.170", "uvicorn>=0.58"],
        "dev": [
            "httpx2",
            "hypothesis>=6.177",
            "mypy>=2.5",
            "optuna",
            "playwright",
            "pytest>=9",
            "pytest-xdist",
            "ruff>=0.17",
            "setuptools>=77",
            "tensorboard",
            "types-openpyxl",
            "types-PyYAML",
            "types-regex",
        ],
    },
    entry_points={"console_scripts": ["hf-ssn = hf_ssn.cli.main:main"]},
)
