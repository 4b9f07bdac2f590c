"""`--format html` in headless Chromium."""

import random
import re

import pytest
from conftest import DATA, ROOT, tool
from playwright.sync_api import sync_playwright

pytest_plugins = ["dry_runs"]

LOGS = DATA / "logs"
UNROLLED = ROOT / "examples" / "unrolled_loop.cu"
MARKUP = "</script><img/src=x/onerror=alert(1)><!--<script>&amp;"


def build_log(path, registers_by_kernel):
    entry = "ptxas info    : Compiling entry function '{}' for 'sm_75'\nptxas info    : Used {} registers\n"
    path.write_text("".join(entry.format(*kernel) for kernel in registers_by_kernel.items()))
    return path


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium").path).new_page()


@pytest.fixture
def show(page, launchcheck, tmp_path):
    """Opens a command's page. The test fails if the page asks for anything else or logs anything."""
    report, events = tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    for kind in ("console", "pageerror"):
        page.on(kind, lambda message: events.append(str(message)))

    def open_page(command, *arguments):
        launchcheck(command, "--format", "html", "--output", report, *arguments)
        page.goto(report.as_uri())
        return page

    yield open_page
    assert set(events) == {report.as_uri()}


def test_a_failure_is_drawn_with_its_arithmetic(show):
    page = show("check", "--gpu", "T4", "--regs", 72, "--block", "32x32")
    assert "73,728 registers per block, 8,192 over" in page.inner_text(".gauge")
    within, excess = (page.locator(part).first.bounding_box()["width"] for part in (".within", ".excess"))
    assert within / excess == pytest.approx(8, rel=0.02)
    assert page.inner_text("#answer") == "✗ No block fits, limited by registers"
    (safe,) = page.locator("p", has_text="cannot change results").all_inner_texts()
    assert "__launch_bounds__(1024)" in safe


def test_the_table_pages_sorts_and_filters_by_keyboard(show, tmp_path):
    log = build_log(tmp_path / "build.log", {f"k{regs}": regs for regs in range(8, 128)})
    page = show("check", log, "--gpu", "T4", "--block", 1024)
    names = page.locator("tbody .name")
    page.get_by_role("button", name="Kernel").press("Enter")
    assert names.all_inner_texts() == [f"k{regs}" for regs in range(8, 58)]
    page.get_by_role("button", name="Next").press("Enter")
    assert names.first.inner_text() == "k58"
    page.get_by_label("Show").press("ArrowDown")
    page.get_by_label("Filter").press_sequentially("K6")
    assert names.all_inner_texts() == ["k65", "k66", "k67", "k68", "k69"]
    page.locator("tbody button").last.press("Enter")
    assert page.inner_text("#detail:focus h2").startswith("k69 on ")
    assert page.input_value("#regs") == "69"


def test_the_calculator_agrees_with_the_command_line(show, launchcheck):
    page = show("occupancy", "--gpu", "A100", "--regs", 40, "--block", 256, "--dynamic-smem", 20000, "--carveout", 25)
    assert page.inner_text("#answer").startswith("38% occupancy: 3 blocks and 24 of 64 warps")
    chance = random.Random(7)
    for index, label in list(enumerate(page.locator("#gpu option").all_text_contents()))[1:]:
        page.select_option("#gpu", index=index)
        shares = {name: chance.random() ** 2 for name in ("block", "regs", "smem", "barriers")}
        block, regs, smem, barriers = page.evaluate(
            """shares => Object.entries(shares).map(([name, share]) => {
              const slider = document.getElementById(`${name}-slider`);
              slider.value = Math.ceil(share * slider.max);
              slider.dispatchEvent(new Event("input"));
              return slider.value;
            })""",
            shares,
        )
        options = ["--gpu", label.split(":")[0], "--block", block, "--regs", regs, "--barriers", barriers]
        options += ["--dynamic-smem", smem, *(["--opt-in", "max"] if int(smem) > 48 * 1024 else [])]
        (result,) = launchcheck.json("occupancy", *options)["results"]
        answer = page.inner_text("#answer")
        shown = [int(number) for number in re.findall(r"(\d+) (?:block|of)", answer)] or [0, 0]
        assert shown == [result["blocks_per_sm"] or 0, result["warps_per_sm"] or 0], options
        assert answer.endswith("limited by " + ", ".join(result["limited_by"])), options
    assert page.locator("svg path").count() == 3
    page.fill("#block", "0")
    assert "Threads per block: type a whole number from 1" in page.inner_text("main")


def test_markup_stays_text(show, tmp_path):
    page = show("check", build_log(tmp_path / "<img>.log", {MARKUP: 72}), "--gpu", "T4", "--block", 1024)
    assert page.inner_text("tbody .name") == page.inner_text("#detail code") == MARKUP
    assert page.locator("img").count() == 0


def test_diff(show):
    logs = (LOGS / "thread_004_before.log", LOGS / "thread_004_after.log")
    text = show("diff", *logs, "--gpu", "9500M GS", "--block", "32x16").inner_text("main")
    assert "✗ fails: registers" in text
    assert "16 → 18 worse" in text


@pytest.fixture(scope="module")
def ptx(build_once):
    return build_once("pressure.ptx", "-ptx", "-lineinfo", "-arch=compute_75", "-DUNROLL", UNROLLED)


def test_compat(show, ptx):
    page = show("compat", ptx, "--gpu", "sm_61", "--gpu", "sm_90")
    assert page.locator("h3").all_inner_texts() == ["✗ sm_61", "✓ sm_90"]
    assert "jit" in page.locator("tr", has_text="sm_90").inner_text()
    assert page.locator("tbody td").first.inner_text() == "sm_121"
    assert page.locator("li code").last.inner_text() == "CMAKE_CUDA_ARCHITECTURES"


def test_pressure(show, ptx):
    page = show("pressure", ptx, "--gpu", "T4", "--block", 1024)
    peak = page.locator("#detail tbody tr", has_text=" peak")
    line = int(re.search(r"unrolled_loop\.cu:(\d+)", peak.inner_text())[1])
    assert peak.locator("code").inner_text().strip() == UNROLLED.read_text().splitlines()[line - 1].strip()


def test_run(show, nvcc, tmp_path):
    main = "int main() { void* p; cudaMalloc(&p, 7ull << 30); wide<<<1, 2048>>>(); }"
    (tmp_path / "app.cu").write_text(f"__global__ void wide() {{}}\n{main}\n")
    nvcc("-g", "-cudart=shared", "-arch=sm_75", tmp_path / "app.cu", "-o", tmp_path / "app")
    page = show("run", "--dry", "--gpu", "T4", "--", tmp_path / "app")
    text = page.inner_text("main")
    assert re.search(r"app\.cu:2\s+7\.0 GiB", text)
    area, limit = (page.locator(part).first.bounding_box() for part in ("path.area", "line.limit"))
    assert area["height"] / (area["y"] + area["height"] - limit["y"]) == pytest.approx(7.1 / 14.56, abs=0.02)
    assert "1 launch, 1 failed" in text
    assert "✗ fails: block-size" in text


def test_only_a_launch_given_by_numbers_is_a_described_kernel(show, nvcc, tmp_path):
    (tmp_path / "app.cu").write_text("int main() { void* p; cudaMalloc(&p, 70ull << 30); }\n")
    nvcc("-cudart=shared", tmp_path / "app.cu", "-o", tmp_path / "app")
    allocation = show("run", "--dry", "--gpu", "T4", "--", tmp_path / "app").inner_text("main")
    assert "A CUDA call on Tesla T4" in allocation
    assert "The kernel described" not in allocation
    numbers = show("check", "--gpu", "T4", "--regs", 32, "--block", 2048).inner_text("main")
    assert "The kernel described on Tesla T4" in numbers


def test_a_page_that_is_cut_says_so_first(show, tmp_path):
    log = build_log(tmp_path / "build.log", {f"{'k' * 1000}{index}": 32 for index in range(3000)} | {"hungry": 128})
    page = show("check", log, "--gpu", "T4", "--block", 1024)
    assert re.match(r"Left out\n.*\d+ of 3000 verdicts that fit", page.inner_text("main section"), re.DOTALL)
    assert page.locator("tbody .name").first.inner_text() == "hungry"


def test_a_sweep_draws_each_limits_use(show, sizes):
    page = show("sweep", "--gpu", "H100 SXM", "--", sizes, "two_limits", "{}")
    assert "1 to 196,623" in page.inner_text("tbody")
    assert "Blocks along y, by size" in page.locator("figcaption").all_inner_texts()
    assert "size 196,624: 49,156 of 49,152" in page.locator("circle title").all_text_contents()
