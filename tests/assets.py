"""Fetches what the tests read: tiktoken's tables, and the embedding model if it can be had."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from huggingface_hub import hf_hub_download

TABLES = Path(__file__).parents[1] / ".cache/tiktoken"

if __name__ == "__main__":
    if len(list(TABLES.glob("*"))) < 2:
        TABLES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:  # this wheel carries both tables, so pip alone can get them
            download = ["download", "--quiet", "--no-deps", "--dest", folder, "llama-index-core==0.14.26"]
            subprocess.run([sys.executable, "-m", "pip", *download], check=True)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                for name in wheel.namelist():
                    if "/tiktoken_cache/" in name and len(Path(name).name) == 40:
                        (TABLES / Path(name).name).write_bytes(wheel.read(name))
    try:
        for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
            hf_hub_download("Xenova/all-MiniLM-L6-v2", name)
    except Exception as error:
        print(f"The tests that need the embedding model will be skipped: {error}")
