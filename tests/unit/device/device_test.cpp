#include "guest/device/device.hpp"

#include <gmock/gmock.h>

#include <thread>

#include "guest/device/tensor_maps.hpp"

namespace launchcheck::dry {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::size_t kMebibyte = 1 << 20;

/// Accepts blocks of up to 512 threads. Each kernel has one parameter, through which it may write.
class FakeJudge : public Judge {
 public:
  LaunchReply launch(Kernel* /*kernel*/, const abi::KernelLaunch& launch, Status refusal, bool /*chevrons*/) override {
    return {refusal ? refusal : launch.block.x > 1024 ? kBadValue : launch.block.x > 512 ? kOverResources : kOk, stack};
  }
  Status opt_in_failed(Kernel& /*kernel*/, int /*bytes*/) override { return kBadValue; }
  Status load_failed(Kernel& /*kernel*/, Status refusal) override { return refusal ? refusal : kNoImage; }
  std::optional<protocol::KernelFigures> figures(Kernel& /*kernel*/, protocol::KernelQuery query) override {
    return protocol::KernelFigures{.loads = true, .opt_in_refused = query.launch.opt_in > 65536};
  }
  std::optional<std::vector<protocol::Parameter>> parameters(Kernel& /*kernel*/) override {
    return std::vector{protocol::Parameter{0, 8, 8}};
  }
  std::optional<protocol::InitialValue> variable(Module& /*module*/, const std::string& /*name*/) override {
    return {};
  }
  bool memory_refused(const void* /*destination*/, protocol::OutOfMemory shortage) override {
    refused.push_back(shortage.bytes);
    return false;
  }
  void memory_granted(const void* /*destination*/, std::size_t /*bytes*/) override {}
  protocol::MemoryLedger& memory_ledger() override { return *ledger; }
  std::uint16_t call_site(std::size_t /*bytes*/) override { return 0; }
  void caveat(const std::string& text) override { ADD_FAILURE() << text; }
  void unlocked(const std::function<void()>& work) override { work(); }

  std::vector<std::size_t> refused;
  std::unique_ptr<protocol::MemoryLedger> ledger = std::make_unique<protocol::MemoryLedger>();
  std::size_t stack = 0;
};

class DeviceTest : public ::testing::Test {
 protected:
  DeviceTest() {
    unsetenv("CUDA_VISIBLE_DEVICES");
    device.contexts.start();
    device.contexts.make_current(&device.contexts.primary(0));
    kernel = &device.modules.add_kernel(device.modules.add({}), nullptr, "kernel");
    stream = device.streams.create(device.contexts.current());
  }

  char* allocate(std::size_t bytes) {
    void* pointer = nullptr;
    device.memory.allocate(&pointer, bytes);
    return static_cast<char*>(pointer);
  }
  Status launch(const void* on, unsigned threads = 32, void* output = nullptr) {
    void* arguments[] = {static_cast<void*>(&output)};
    return device.launch(on, {.function = kernel, .grid = {1, 1, 1}, .block = {threads, 1, 1}}, {arguments});
  }
  std::string read(const char* from) {
    std::string bytes(2, '?');
    device.memory.contents.copy(bytes.data(), from, bytes.size());
    return bytes;
  }
  Status begin(CaptureMode mode = CaptureMode::kGlobal) { return device.streams.begin_capture(stream, mode, nullptr); }
  Status end() { return device.streams.end_capture(stream, graph); }

  protocol::EmulatedGpu gpu{.sm = 90,
                            .memory = 64 * kMebibyte,
                            .fields = {{.figures = {{22, 1024}, {23, 512}}}},  // the largest 2D texture
                            .resident_threads = 1024,
                            .count = 2,
                            .has_peer_access = true,
                            .smem_per_sm = 228 << 10};
  FakeJudge judge;
  Device device{gpu, judge};
  Kernel* kernel = nullptr;
  Stream* stream = nullptr;
  Graph* graph = nullptr;
};

TEST_F(DeviceTest, EachGpuHasItsOwnMemory) {
  char* first = allocate(40 * kMebibyte);
  EXPECT_EQ(allocate(40 * kMebibyte), nullptr);
  device.contexts.make_current(&device.contexts.primary(1));
  EXPECT_NE(allocate(50 * kMebibyte), nullptr);
  EXPECT_EQ(device.memory.free(first), kOk);
  EXPECT_EQ(device.memory.free(first), kBadValue);
  EXPECT_EQ(device.memory.budget.held_on(0), 0U);
  EXPECT_EQ(judge.ledger->gpus[1].most_held, 50 * kMebibyte);
  EXPECT_THAT(judge.refused, ElementsAre(40 * kMebibyte));
}

TEST_F(DeviceTest, WhatPyTorchOnlyCachesIsHeldButNotNeeded) {
  const protocol::GpuAccount& account = judge.ledger->gpus[0];
  const auto mebibytes = [&] {
    return std::vector{account.held() >> 20, account.pinned() >> 20, account.needed() >> 20};
  };
  char* segment = allocate(20 * kMebibyte);
  device.memory.begin_tensor(segment, 3 * kMebibyte);
  device.memory.begin_tensor(segment + 3 * kMebibyte, 5 * kMebibyte);
  EXPECT_THAT(mebibytes(), ElementsAre(20, 20, 8));
  device.memory.end_tensor(segment, 3 * kMebibyte);
  EXPECT_THAT(mebibytes(), ElementsAre(20, 20, 5));
  device.memory.end_tensor(segment + 3 * kMebibyte, 5 * kMebibyte);
  EXPECT_THAT(mebibytes(), ElementsAre(20, 0, 0));
  device.memory.begin_tensor(segment, kMebibyte);
  device.reset();
  EXPECT_THAT(account.bytes, ::testing::Each(0));
}

TEST_F(DeviceTest, AWorkspacesDoubtLastsWhileItIsHeld) {
  const protocol::GpuAccount& account = judge.ledger->gpus[0];
  device.memory.budget.expect({{10 * kMebibyte, 7 * kMebibyte}});
  char* workspace = allocate(10 * kMebibyte);
  device.memory.budget.forget_expected();
  allocate(4 * kMebibyte);
  EXPECT_EQ(account.of(MemoryRole::kWorkspace), 10 * kMebibyte);
  device.memory.free(workspace);
  EXPECT_EQ(account.tightest, 21 * kMebibyte);
  EXPECT_EQ(account.of(MemoryRole::kDoubt), 0);
}

TEST_F(DeviceTest, TheHistoryOfALongRunKeepsItsPeak) {
  for (int turn = 0; turn < 3000; ++turn) device.memory.free(allocate((turn == 1000 ? 50 : 2) * kMebibyte));
  const auto& samples = judge.ledger->gpus[0].samples;
  EXPECT_EQ(std::ranges::count(samples, 50U, &protocol::GpuAccount::Sample::held), 1);
  EXPECT_EQ(samples[2000 >> judge.ledger->gpus[0].sample_shift].held, 50U);
}

TEST_F(DeviceTest, AKernelsStackTakesMemoryUntilAReset) {
  judge.stack = 4096;
  EXPECT_EQ(launch(stream), kOk);
  EXPECT_EQ(device.memory.budget.held(), 3 * kMebibyte);  // the context has the first kilobyte of each
  device.reset();
  EXPECT_EQ(device.memory.budget.held(), 0U);
}

TEST_F(DeviceTest, ALaunchMakesOnlyItsOutputsUncomputed) {
  char* input = allocate(2);
  char* output = allocate(2);
  for (char* buffer : {input, output}) device.memory.contents.copy(buffer, "ab", 2);
  EXPECT_EQ(launch(stream, 32, output), kOk);
  EXPECT_EQ(read(input), "ab");
  EXPECT_FALSE(device.memory.contents.take_reads().uncomputed);
  EXPECT_EQ(read(output), std::string(2, '\0'));
  EXPECT_TRUE(device.memory.contents.take_reads().uncomputed);
}

TEST_F(DeviceTest, CapturedWorkIsDoneWhenItsGraphRuns) {
  char* output = allocate(2);
  device.memory.contents.copy(output, "ab", 2);
  ASSERT_EQ(begin(), kOk);
  EXPECT_EQ(launch(stream, 32, output), kOk);
  ASSERT_EQ(end(), kOk);
  EXPECT_EQ(read(output), "ab");
  ExecutableGraph* executable = nullptr;
  abi::Instantiation parameters{};
  ASSERT_EQ(device.graphs.instantiate(*graph, executable, parameters), kOk);
  EXPECT_EQ(device.launch_graph(executable, stream), kOk);
  EXPECT_EQ(read(output), std::string(2, '\0'));
}

TEST_F(DeviceTest, ACapturedLaunchLacksRegistersOnlyAtInstantiation) {
  ASSERT_EQ(begin(), kOk);
  EXPECT_EQ(launch(stream, 1024), kOk);
  ASSERT_EQ(end(), kOk);
  ExecutableGraph* executable = nullptr;
  abi::Instantiation parameters{};
  EXPECT_EQ(device.graphs.instantiate(*graph, executable, parameters), kOverResources);
  EXPECT_EQ(parameters.failed_node, graph->nodes.front());
}

TEST_F(DeviceTest, AnUnsafeCallBreaksACaptureOnce) {
  ASSERT_EQ(begin(), kOk);
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(device.streams.check_unsafe_call(), kForbiddenInCapture);
    EXPECT_EQ(device.streams.take_new_break(), is_first);
  }
  EXPECT_EQ(launch(stream), kCaptureBroken);
  EXPECT_EQ(end(), kCaptureBroken);
  EXPECT_EQ(launch(stream), kOk);
}

TEST_F(DeviceTest, TheCaptureModeSaysWhoseCallsAreUnsafe) {
  using enum CaptureMode;
  for (const auto& [mode, own, other] :
       {std::tuple(kGlobal, true, true), {kThreadLocal, true, false}, {kRelaxed, false, false}}) {
    ASSERT_EQ(begin(mode), kOk);
    EXPECT_EQ(static_cast<bool>(device.streams.check_unsafe_call()), own);
    bool refused = false;
    std::thread([&] { refused = static_cast<bool>(device.streams.check_unsafe_call()); }).join();
    EXPECT_EQ(refused, other);
    end();
  }
}

TEST_F(DeviceTest, TheLegacyStreamCannotWaitForACapture) {
  ASSERT_EQ(begin(), kOk);
  EXPECT_EQ(launch(nullptr), kCaptureImplicit);
  EXPECT_EQ(end(), kCaptureBroken);
  stream->flags = Stream::kNonBlocking;
  ASSERT_EQ(begin(), kOk);
  EXPECT_EQ(launch(nullptr), kOk);
  EXPECT_EQ(end(), kOk);
}

TEST_F(DeviceTest, OnlyAChildOfAStartedProcessIsRefused) {
  Device fresh(gpu, judge);
  EXPECT_EQ(fresh.contexts.check_started(), kNotStarted);
  fresh.contexts.after_fork();
  EXPECT_EQ(fresh.contexts.start(), kOk);
  fresh.contexts.after_fork();
  EXPECT_EQ(fresh.contexts.start(), kForked);
}

TEST_F(DeviceTest, PeerAccessIsEnabledOnceAndOneWay) {
  EXPECT_EQ(device.contexts.disable_peer(1), kPeerNotEnabled);
  EXPECT_EQ(device.contexts.enable_peer(0), kNoPeerAccess);
  EXPECT_EQ(device.contexts.enable_peer(1), kOk);
  EXPECT_EQ(device.contexts.enable_peer(1), kPeerEnabled);
  device.contexts.make_current(&device.contexts.primary(1));
  gpu.has_peer_access = false;
  EXPECT_EQ(device.contexts.enable_peer(0), kNoPeerAccess);
}

TEST_F(DeviceTest, ARefusedOptInIsRememberedButNotSet) {
  EXPECT_EQ(device.modules.set_attribute(kernel, abi::kMaxDynamicSmem, 100000), kBadValue);
  EXPECT_EQ(device.modules.settings(*kernel).attributes.opt_in, std::nullopt);
  EXPECT_EQ(device.modules.settings(*kernel).as_asked().opt_in, 100000);
  EXPECT_EQ(device.modules.set_attribute(&judge, abi::kMaxDynamicSmem, 0), kNotAKernel);
}

TEST_F(DeviceTest, AnArrayMustFitTheLimitsThatTheGpuReports) {
  const ChannelFormat floats{32, 0, 0, 0, ChannelFormat::kFloat};
  void* array = nullptr;
  EXPECT_EQ(device.arrays.create(&array, floats, {1024, 513, 0}, 0), kBadValue);
  EXPECT_EQ(device.arrays.create(&array, floats, {1024, 512, 0}, 0), kOk);
  EXPECT_EQ(device.memory.budget.held(), 2 * kMebibyte);
}

TEST_F(DeviceTest, PhysicalMemoryLastsWhileItIsMapped) {
  void* range = nullptr;
  PhysicalMemory* physical = nullptr;
  ASSERT_EQ(device.memory.reserve(&range, Memory::kGranularity, 0), kOk);
  ASSERT_EQ(device.memory.create_physical(&physical, Memory::kGranularity, {.location = {MemoryLocation::kDevice, 0}}),
            kOk);
  ASSERT_EQ(device.memory.map(static_cast<char*>(range), Memory::kGranularity, physical), kOk);
  device.memory.physical.remove(physical);
  EXPECT_EQ(device.memory.budget.held(), Memory::kGranularity);
  EXPECT_EQ(device.memory.unreserve(static_cast<char*>(range), Memory::kGranularity), kBadValue);
  EXPECT_EQ(device.memory.unmap(static_cast<char*>(range), Memory::kGranularity), kOk);
  EXPECT_EQ(device.memory.budget.held(), 0U);
}

TEST_F(DeviceTest, ATensorMapsRefusalSaysWhichRuleItBreaks) {
  const std::uint64_t sizes[] = {1024, 1024};
  const std::uint64_t strides[] = {2048};
  const unsigned steps[] = {1, 1};
  const TensorLayout halves{.type = 6, .sizes = sizes, .strides = strides, .steps = steps, .swizzle = 3};
  EXPECT_EQ(check_tiled_map(gpu, halves, std::array{64U, 64U}), kOk);
  EXPECT_THAT(check_tiled_map(gpu, halves, std::array{128U, 64U}).reason, HasSubstr("swizzle"));
  EXPECT_THAT(check_tiled_map(gpu, halves, std::array{4U, 64U}).reason, HasSubstr("multiple of 16 bytes"));
  gpu.sm = 89;
  EXPECT_EQ(check_tiled_map(gpu, halves, std::array{64U, 64U}), kUnsupported);
}

}  // namespace
}  // namespace launchcheck::dry
