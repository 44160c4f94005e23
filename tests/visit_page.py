"""Checks that an installed slabmd-watch serves a page with moving atoms. .ci/run calls this.

python3 tests/visit_page.py PREFIX/bin/slabmd-watch SYSTEM.h5 [options]
"""

import re
import subprocess
import sys
import time
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from bokeh.client import pull_session

PATIENCE = 60  # seconds
fetch = build_opener(ProxyHandler({})).open


def atoms(url):
    with pull_session(url=url) as session:
        return list(session.document.get_model_by_name("atoms").data["x"])


with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as server:
    try:
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        scripts = re.findall(r'<script[^>]* src="([^"]+)"', fetch(url).read().decode())
        assert scripts
        for script in (urljoin(url, name) for name in scripts):
            assert script.startswith(url) and fetch(script).read()
        first, deadline = atoms(url), time.monotonic() + PATIENCE
        while atoms(url) == first:
            assert time.monotonic() < deadline, "the atoms do not move"
    finally:
        server.terminate()
assert server.returncode == 0
print(f"The page shows {len(first)} moving atoms.")
