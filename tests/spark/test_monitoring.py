"""The Python package and the tab."""

import json
import re
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools.toolchain import ROOT

HOSTILE = "<img src=x onerror=document.title=1>"


def recipe(heading):
    """The settings in that section of the manual's page for operators."""
    page = (ROOT / "docs/operating.md").read_text()
    block = page.partition(f"## {heading}")[2].split("```")[1]
    return dict(re.findall(r"--conf '?([\w.*]+)=([^\s']+)", block))


def test_python_api(driver):
    driver.launcher.expect_warnings("had kept nothing of ./missing")
    conf = {"spark.master": "local-cluster[1,2,1024]"}
    assert "All is as expected" in driver.submit("python_api.py", conf)


def test_wrappers_leave_py4j_and_variables_alone(driver):
    assert "All is as expected" in driver.submit("python_wrappers.py")


def test_the_recipe_for_a_pod_gives_a_pool_that_fits(driver):
    arguments = [f"{key}={value}" for key, value in recipe("A pod's memory").items()]
    assert "A pool of 6144 MiB" in driver.submit("pod_memory.py", arguments=arguments)


def test_names_in_a_notebook(driver):
    output = driver.submit("notebook.py", {"spark.master": "local[2]"})
    assert "All is as expected" in output


def test_tab(driver, page, tmp_path):
    conf = {
        "spark.ui.enabled": "true",
        "spark.ui.port": "0",
        "spark.acls.enable": "true",
        "spark.ui.view.acls": "guest",
        "spark.ui.filters": "dev.firesteel.monitoring.UserFromHeader",
        **recipe("Prometheus"),
        "spark.firesteel.report.dir": tmp_path / "reports",
    }
    with ThreadPoolExecutor() as threads:
        job = threads.submit(driver.submit, "serve_tab.py", conf)
        try:
            while not (driver.directory / "address").exists():
                assert not job.done(), job.result()
                time.sleep(0.2)
            check_live(page, (driver.directory / "address").read_text(), tmp_path)
        finally:
            (driver.directory / "done").touch()
    assert f"never_reused: {HOSTILE}" in job.result()

    (saved,) = (tmp_path / "reports").glob("*.json")
    assert [cache["cached_partitions"] for cache in json.loads(saved.read_text())["caches"]] == [
        2,
        2,
    ]
    page.goto(saved.with_suffix(".html").as_uri())
    assert sorted(column(page, 1)) == [HOSTILE, "users"]
    assert re.match(r"Firesteel \d\S+ is on\. .*\s+As of 20", page.inner_text(".firesteel"))


def column(page, number):
    return page.locator(f"#caches tbody td:nth-child({number})").all_text_contents()


def fetch(address, user):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(urllib.request.Request(address, headers={"X-User": user})).read().decode()


def check_live(page, ui, directory):
    requests, errors = [], []
    page.set_extra_http_headers({"X-User": "guest"})
    page.goto(ui)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.click("nav >> text=Firesteel")
    page.wait_for_load_state()
    page.screenshot(path=directory / "tab.png", full_page=True)
    assert page.inner_text(".firesteel").startswith(page.inner_text("#headline"))
    assert dict(zip(column(page, 1), column(page, 8))) == {"users": "6", HOSTILE: "0"}
    assert "never_reused" in page.inner_text("#findings") and "driver" in page.inner_text(
        "#executors"
    )
    assert page.locator(".firesteel img").count() == 0 and page.locator("polyline").count() == 2
    assert page.evaluate("getComputedStyle(document.querySelector('#totals')).display") == "flex"
    for order in (["0", "6"], ["6", "0"]):
        page.click("#caches th:has-text('Hits')")
        assert column(page, 8) == order
    assert not errors and all(url.startswith((ui, "data:")) for url in requests)

    assert json.loads(fetch(f"{ui}/firesteel/json/", "guest"))["totals"]["hits"] == 6
    metrics = fetch(f"{ui}/metrics/prometheus/", "guest")
    assert re.search(r"total_hits_Value\S* 6$", metrics, re.M)
    assert re.search(r"cache_users_hits_Value\S* 6.0$", metrics, re.M) and "<img" not in metrics
    for name in re.findall(r"firesteel_(\w+)", (ROOT / "docs/operating.md").read_text()):
        assert re.search(rf"^metrics_\w+_FiresteelPlugin_{name}_Value\{{", metrics, re.M), name
    for path in ("firesteel/", "firesteel/json/"):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(f"{ui}/{path}", "stranger")
