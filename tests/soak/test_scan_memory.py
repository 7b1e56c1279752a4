"""What scans take outside the heap, on eight task slots with no pool and the least overhead."""

import pytest

CONF = {
    "spark.master": "local[8]",
    "spark.driver.memory": "3g",
    # The heap is resident from the start, so all growth is outside it.
    "spark.driver.extraJavaOptions": "-Xms3g -XX:+AlwaysPreTouch",
    "spark.executor.memoryOverhead": "384m",
    "spark.firesteel.memory": "0",
}


@pytest.mark.parametrize(
    "case", ["groups", "texts", "lists", "ranks", "explode", "files", "choices", "ors", "large"]
)
def test_scans_stay_within_a_third_of_the_overhead(launcher, case):
    output = launcher.submit("scan_memory.py", CONF, arguments=[case], timeout=900)
    growth = int(output.split("GROWTH ")[1].split()[0])
    print(f"{case}: {growth} MB")
    assert growth <= 128
