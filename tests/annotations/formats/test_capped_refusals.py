"""Files that would take gigabytes or hours to expand, read by a process that the system allows neither."""

import json
import os
import struct
import subprocess
import sys
import zlib

from ...datasets.published_layouts import write_open_images, write_visual_genome
from .test_published import BOX_FILE

# The caps are on top of what the imports took, and far above what a refusal needs.
PROGRAM = """
import json, re, resource, sys, time
from pathlib import Path
import pandas, yaml
from mmpu.annotations import read_visual_genome
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

mapped = int(re.search(r"VmSize:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (mapped + (512 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
messages = []
for folder in map(Path, sys.argv[1:]):
    try:
        (read_visual_genome if folder.name == "visual_genome" else open_data)(folder)
    except InputError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


def build_png_header(width, height):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT", b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_each_bomb_is_refused_under_a_cap_on_memory_and_processor_time(tmp_path):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    aliases = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 10}]\n" for level in range(10))
    bombs = {
        "entities are not expanded": {
            "a.xml": f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e10;</annotation>'
        },
        "1,500,000 tags": {"a.xml": "<annotation>" + "<a>" * 5_000_000},
        "aliases are not expanded": {"data.yaml": f"a0: &a0 [x]\n{aliases}names: *a10"},
        "nesting": {"data.yaml": "names: " + "[" * 500_000},
        "cannot be read": {"a.json": '{"images": [], "categories": [], "x": ' + "[" * 10**7},
        "0 to 99999": {"a.txt": "1000000000 0.5 0.5 0.1 0.1"},
        "pixels": {"a.txt": "0 0.5 0.5 0.1 0.1", "a.png": build_png_header(10**5, 10**5)},
    }
    directories = {cause: tmp_path / str(index) for index, cause in enumerate(bombs)}
    for cause, files in bombs.items():
        directories[cause].mkdir()
        for name, content in ({"a.png": build_png_header(8, 8)} | files).items():
            (directories[cause] / name).write_bytes(content.encode() if isinstance(content, str) else content)
    write_open_images(tmp_path)
    with (tmp_path / "OpenImages" / BOX_FILE).open("a") as file:
        file.write("," * (20 << 20))
    write_visual_genome(tmp_path)
    os.truncate(tmp_path / "visual_genome/objects.json", 17 << 30)  # sparse, so it takes no space
    directories |= {"a line is longer": tmp_path / "OpenImages", "larger than the limit": tmp_path / "visual_genome"}

    process = subprocess.run([sys.executable, "-c", PROGRAM, *directories.values()], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    for (cause, directory), message in zip(directories.items(), json.loads(process.stdout), strict=True):
        assert cause in message and str(directory) in message
