"""What else a paste shows decides between the causes of its error, and whose settings the advice names."""

import pytest

INVALID = "RuntimeError: CUDA error: invalid argument\n"
BAD_SIZE = "RuntimeError: CUDA error: invalid configuration argument\n"
RESOURCES = "CUDA error: too many resources requested for launch\n"
LOG = "[12:46:23.854][137216133754880][CUDA][E] "


@pytest.fixture
def explain(launchcheck):
    return lambda text, *options: launchcheck.json("explain", *options, input=text)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (INVALID, "shared-memory"),
        ("torch 2.11.0+cu130\n" + INVALID, "grid-size"),
        ("loaded /venv/nvidia/cu13/lib/libcudart.so.13\n" + "step\n" * 20 + INVALID, "grid-size"),
        ("torch 2.11.0+cu130\n  out = cutlass_scaled_mm(a, b)\n" + INVALID, "shared-memory"),
        ("nvidia-cutlass-dsl 4.4\ntorch 2.11.0+cu130\n" + "step\n" * 20 + INVALID, "grid-size"),
        ("torch 2.9.0+cu128\ntorch.AcceleratorError: CUDA error: invalid argument", "shared-memory"),
        ("  return data.pin_memory()\ntorch.AcceleratorError: CUDA error: invalid argument", "other"),
        ("CUBLAS_STATUS_EXECUTION_FAILED\nRTX 3090\nCuda compilation tools, release 10.2", "no-image"),
        ("CUBLAS_STATUS_EXECUTION_FAILED\nRTX 3090\nCuda compilation tools, release 12.2", "other"),
        ("CUDNN_STATUS_EXECUTION_FAILED_CUDART on a Tesla V100", "no-image"),
        ("CUDNN_STATUS_EXECUTION_FAILED_CUDART on an A100", "other"),
    ],
)
def test_evidence_outranks_the_default_order(explain, text, rule):
    assert explain(text)["causes"][0]["rule"] == rule


@pytest.mark.parametrize(
    ("size", "rule", "certain"),
    [("27.47", "device-memory", True), ("1024.00", "device-memory", False), ("131062.02", "no-image", False)],
)
def test_an_absurd_size_is_not_a_full_gpu(explain, size, rule, certain):
    first = explain(f"CUDA out of memory. Tried to allocate {size} GiB.")["causes"][0]
    assert (first["rule"], first["certain"]) == (rule, certain)


def test_a_warning_beside_a_crash_is_not_the_answer(explain):
    warning = "Not enough SMs to use max_autotune_gemm mode\n"
    crash = "Traceback (most recent call last):\nKeyError: 'label'\n"
    assert explain(warning)["causes"][0]["rule"] == "harmless"
    assert "crashed" in explain(warning + crash)["causes"][0]["message"]


def test_a_crash_alone_and_our_own_summary_are_no_cuda_error(launchcheck):
    summary = "launchcheck: dry run as Tesla T4 (sm_75), kernels did not run: the program ended with status 1\n"
    launchcheck("explain", input="Traceback (most recent call last):\nKeyError: 'label'\n" + summary, status=2)


@pytest.mark.parametrize("error", [INVALID, BAD_SIZE, "RuntimeError: Triton Error [CUDA]: invalid argument\n"])
def test_the_drivers_log_proves_the_cause_before_or_after_the_error(explain, error):
    log = LOG + "Grid Dimension Z of 70000 exceeds maximum value of 65535\n"
    for text in (log + error, error + "step\n" * 9 + log):
        (cause,) = explain(text)["causes"]
        assert cause["certain"] and "70000 blocks along Z" in cause["message"]


@pytest.mark.parametrize(
    ("frame", "setting"),
    [("vllm/attention/layer.py", "--max-num-batched-tokens"), ("sglang/srt/layers/x.py", "--chunked-prefill-size")],
)
def test_a_librarys_own_setting_comes_first_whatever_the_message(explain, frame, setting):
    for error in (BAD_SIZE, "Triton Error [CUDA]: invalid argument", LOG + "Grid Dimension Y must be nonzero"):
        assert setting in explain(f'File "/venv/{frame}", line 9\n{error}')["causes"][0]["fixes"][0]["message"]


def test_an_unknown_asker_is_also_told_what_a_user_can_do(launchcheck):
    assert "if the code is not yours" in launchcheck("explain", input=RESOURCES).stdout
    assert "if the code is not yours" not in launchcheck("explain", "--for", "cuda", input=RESOURCES).stdout


def test_a_sign_is_not_pieced_together_from_two_words(explain):
    assert explain("the call failed with cudaErrorInvalidValue")["asker"] == "cuda"
    assert "if the code is not yours" in str(explain("in test_blur.py\n" + RESOURCES)["causes"][0])


def test_a_library_is_not_found_inside_another_word(explain):
    assert explain("in draft_model and libcaffe2.so: " + RESOURCES)["asker"] == "cuda"


def test_a_driver_that_does_not_match_its_module_needs_no_binary(explain):
    assert explain("Failed to initialize NVML: Driver/library version mismatch")["command"] == "nvidia-smi"


def test_the_error_is_found_among_any_number_of_harmless_lines(explain):
    harmless = "ggml_cuda_host_malloc: failed to allocate 1900.00 MiB of pinned memory: invalid argument\nload\nok\n"
    answers = [explain(harmless * count + "CUDA error: invalid argument\n" + harmless * count) for count in (1, 2500)]
    assert answers[0] == answers[1] and answers[0]["causes"][0]["rule"] != "harmless"


@pytest.mark.parametrize("line", ["sample {0} gt {0} pred 3", "sample {0} GT 2 pred {0}", "quadro {0} is done"])
def test_a_training_log_neither_hides_the_gpu_nor_adds_one(explain, line):
    steps = "".join(line.format(number) + "\n" for number in range(20000, 20500))
    assert explain(steps + "GPU 0: Tesla T4\n" + RESOURCES)["picked_up"]["gpus"] == ["Tesla T4"]


def test_the_size_is_that_of_the_error_and_not_of_a_skipped_configuration(explain):
    words = "No valid triton configs. OutOfMemoryError: out of resource: triton_mm Required: {} Hardware limit:101376\n"
    skipped = "Runtime error during autotuning:\n" + words.format(147456) + "Ignoring this choice.\n"
    fatal = "torch._inductor.exc.InductorError: " + words.format(262144)
    assert explain(skipped)["causes"][0]["rule"] == "harmless"
    assert "262144" in explain(skipped + fatal)["causes"][0]["message"]


def test_a_question_with_a_build_log_is_not_dropped(launchcheck):
    log = """ptxas info    : Compiling entry function '_Z4workPf' for 'sm_75'
ptxas info    : Used 72 registers, 360 bytes cmem[0]
My output is all zeros on a Tesla T4. """
    assert "[registers]" in launchcheck("explain", input=log + "My block dimensions are 32x32.", status=1).stdout
    two_blocks = "I use dim3 block(32, 32), and have also tried dim3 block(16, 16)."
    assert "launchcheck check" in launchcheck("explain", input=log + two_blocks, status=2).stderr


def test_an_unknown_message_is_guessed_from_its_words_and_said_to_be(explain):
    answer = explain("RuntimeError: blur needs 131072 bytes of smem, which exceeds what this device has")
    assert (answer["causes"][0]["rule"], answer["causes"][0]["certain"]) == ("shared-memory", False)
    assert "does not know this message" in answer["notes"][0]


def test_a_known_error_and_a_launchs_numbers_outrank_a_guess(explain):
    aside = "warning: this CUDA arch is not supported by fast_blur, falling back\nstep\nstep\n"
    assert explain(aside)["causes"][0]["rule"] == "no-image"
    assert explain(aside + RESOURCES)["causes"][0]["rule"] == "registers"
    assert explain(aside + "on a Tesla T4, with block (64,32,1)")["causes"][0]["rule"] == "block-size"


@pytest.mark.parametrize(
    "text",
    [
        "psycopg2.OperationalError: out of shared memory",
        "using device cuda\nnumpy.core._exceptions.MemoryError: Unable to allocate 30 GiB for an array",
        "  x = torch.zeros(grid_size, device='cuda')\nAssertionError: bad shape",
        "RuntimeWarning: invalid value encountered in divide\nusing device cuda",
        "libcurl.so.4: cannot open shared object file",
    ],
)
def test_the_same_words_elsewhere_are_no_cuda_error(launchcheck, text):
    launchcheck("explain", input=text, status=2)


@pytest.mark.parametrize(("size", "rule", "certain"), [(7168, "no-image", False), (147456, "shared-memory", True)])
def test_a_refused_opt_in_that_fits_any_gpu_is_not_blamed(explain, size, rule, certain):
    first = explain(f"Failed to set maximum shared memory size (requested {size} bytes)")["causes"][0]
    assert (first["rule"], first["certain"]) == (rule, certain)


def test_full_memory_gets_the_applications_own_setting(explain):
    text = 'File "/venv/vllm/worker.py", line 9\nRuntimeError: CUDA error: out of memory'
    assert "--gpu-memory-utilization" in explain(text)["causes"][0]["fixes"][0]["message"]
