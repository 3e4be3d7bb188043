#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/clock.hpp"
#include "base/io.hpp"
#include "base/text.hpp"
#include "symbols/byte_source.hpp"
#include "symbols/procfs.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// Prints the address of its function NAME, then waits for the end of its input.
constexpr std::string_view waiting_program = R"(
#include <stdio.h>
static int NAME(int x) { return x * 3; }
int main(void) { printf("%lx\n", (unsigned long)NAME); fflush(stdout); return getchar() > 0; }
)";

// A shell command that has printed an address, and lives until finish().
class Child {
 public:
  explicit Child(const std::string& command) {
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) std::abort();
    pid = fork();
    if (pid == 0) {
      dup2(input[0], STDIN_FILENO);
      dup2(output[1], STDOUT_FILENO);
      execl("/bin/sh", "sh", "-c", ("exec " + command).c_str(), nullptr);
      _exit(127);
    }
    close(input[0]);
    close(output[1]);
    input_ = Fd(input[1]);
    const Fd from_child(output[0]);
    char line[32] = {};
    EXPECT_GT(read(from_child.get(), line, sizeof line - 1), 0) << command;
    address = parse_number<uint64_t>(trim(line), 16).value_or(0);
  }
  ~Child() { finish(); }

  void finish() {
    if (!input_) return;
    input_ = Fd();
    waitpid(static_cast<pid_t>(pid), nullptr, 0);
  }

  uint32_t pid = 0;
  uint64_t address = 0;

 private:
  Fd input_;
};

// Runs in a fresh directory.
class SymbolsTest : public testing::Test {
 protected:
  // Above the kernel's limit, so no process has it.
  static constexpr uint32_t gone_pid = 5'000'000;
  static constexpr uint64_t second_ns = 1'000'000'000;

  SymbolsTest() {
    std::string pattern = testing::TempDir() + "corebusy-symbols-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    std::filesystem::current_path(folder_);
  }
  ~SymbolsTest() override {
    std::filesystem::current_path(previous_folder_);
    std::filesystem::remove_all(folder_);
  }

  static void run(const std::string& command) { ASSERT_EQ(system(command.c_str()), 0) << command; }
  static void write(const std::string& path, std::string_view text,
                    std::ios::openmode mode = std::ios::trunc) {
    std::ofstream(path, mode) << text;
  }
  static void build(const std::string& output, const std::string& function,
                    const std::string& flags = "") {
    write("program.c", waiting_program);
    run(fmt::format("gcc -DNAME={} {} program.c -o {}", function, flags, output));
  }
  // A library from assembly, in which `functions` follow each other.
  static void assemble(const std::string& output, const std::string& functions,
                       const std::string& flags = "") {
    write("library.s",
          ".macro function name, size\n.type \\name,%function\n\\name: .skip \\size\n"
          ".size \\name,\\size\n.endm\n.text\n.ascii \"CODEHERE\"\n" +
              functions + "\n");
    run(fmt::format("gcc -shared -nostdlib {} library.s -o {}", flags, output));
  }
  // Announces the whole of a file as mapped at `start`.
  static CodeMapping mapping_of(const std::string& path, uint64_t start = 0x100000) {
    const FileVersion version = FileVersion::of(Fd(open(path.c_str(), O_PATH)));
    return {.start = start,
            .length = 0x10000000,
            .device_major = major(version.device),
            .device_minor = minor(version.device),
            .inode = version.inode,
            .path = std::filesystem::absolute(path)};
  }
  // The address of an assembled library's first function.
  static uint64_t code_address(const std::string& path, uint64_t start = 0x100000) {
    return start + read_file(path).value_or("").find("CODEHERE") + 8;
  }
  static size_t open_descriptors() { return list_directory("/proc/self/fd").size(); }

  // "dso symbol"
  std::string name(uint32_t pid, uint64_t address, uint64_t time_ns = clock_ns()) {
    const CodeName code = symbolizer.resolve(pid, address, time_ns);
    EXPECT_EQ(code.resolved, !code.symbol.starts_with("0x") && code.symbol != "[unknown]");
    return code.dso + " " + code.symbol;
  }
  // Runs a program to its end, and only then asks for the name.
  std::string name_after_run(const std::string& command) {
    Child child(command);
    symbolizer.watch(child.pid);
    child.finish();
    return name(child.pid, child.address);
  }

  // For programs on other mounts, which are copied in the background.
  std::string name_while_running(const std::string& command) {
    const Child child(command);
    return name(child.pid, child.address);
  }

  Symbolizer symbolizer;

 private:
  std::filesystem::path previous_folder_ = std::filesystem::current_path();
  std::string folder_;
};

}  // namespace corebusy
