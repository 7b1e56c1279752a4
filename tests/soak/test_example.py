"""The example of the report, which runs a whole pipeline twice."""

import re

from devtools.toolchain import ROOT


def test_example_has_three_findings_and_then_none(launcher):
    def run(*arguments):
        example = ROOT / "examples/recommendations.py"
        conf = {"spark.master": "local[2]", "spark.submit.pyFiles": launcher.spark.jar}
        output = launcher.submit(example, conf, arguments=arguments)
        kinds = set(re.findall(r"^- (\w+): .* at recommendations.py:\d+", output, re.M))
        return re.search(r"Recommended (\[.+\])", output)[1], kinds, output

    items, kinds, output = run()
    assert kinds == {"never_reused", "leak", "should_cache"} and "3 findings:" in output
    mended_items, _, output = run("--mended")
    assert mended_items == items and "No findings." in output
