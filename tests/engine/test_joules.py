"""The energy of a step, from stand-ins for NVML and for the processor's files."""

import os
import subprocess

import pytest

from support import samples
from support.preload import preload
from test_queued import QUEUED, Queued

# Each reading finds 30 J more.
NVML = """int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **card) { return uuid[3] != '-' || !(*card = card); }
int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *energy) {
    static unsigned long long millijoules = 5;
    *energy = millijoules += 30000;
    return 0;
}"""

# Two packages and a part of one. Each counter has come round by its second reading, which is 40 J on.
POWERCAP = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
    __typeof__(glob) *real = dlsym(RTLD_NEXT, "glob");
    if (!strstr(pattern, "powercap"))
        return real(pattern, flags, on_error, found);
    return real("{zone-0,zone-1,zone-2}", GLOB_BRACE | GLOB_NOMAGIC, on_error, found);
}
FILE *fopen(const char *path, const char *mode) {
    static int readings[3];
    if (strncmp(path, "zone-", 5) != 0)
        return ((__typeof__(fopen) *)dlsym(RTLD_NEXT, "fopen"))(path, mode);
    char *text = strstr(path, "name")  ? (path[5] == '1' ? "core" : "package-0")
                 : strstr(path, "max") ? "262000000000"
                 : readings[path[5] - '0']++ ? "30000000" : "261990000000";
    return fmemopen(text, strlen(text), "r");
}"""


def test_a_nodes_processors_count_once(slabmd):
    for zone in range(3):
        (slabmd.folder / f"zone-{zone}").mkdir()
    result = slabmd.run(samples.fluid(), steps=10, ranks=2, env=preload(slabmd.folder, "powercap", POWERCAP))
    assert result.report["performance"]["joules_per_step"] == pytest.approx(2 * 40 / 10)
    assert "Power        8 J a step" in result.stdout


@pytest.mark.skipif(not QUEUED.exists(), reason="not built: see `make unit`")
def test_a_shared_card_counts_once(tmp_path):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libnvidia-ml.so.1"]
    subprocess.run(command, input=NVML, text=True, check=True)
    switches = f"LD_LIBRARY_PATH={tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    report = Queued(tmp_path).run(samples.fluid(), steps=10, grid="1x1x2", switches=switches).report
    assert report["performance"]["joules_per_step"] == pytest.approx(30 / 10)


def test_without_timed_steps_there_is_no_figure(slabmd):
    assert slabmd.run(samples.fluid(), steps=0).report["performance"]["joules_per_step"] is None
