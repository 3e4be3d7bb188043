#include <dlfcn.h>

#include <map>
#include <random>

#include "fixture.hpp"

namespace corebusy {
namespace {

using ElfSymbols = SymbolsTest;
using testing::StartsWith;

TEST_F(ElfSymbols, ProgramsResolveAfterTheyHaveGone) {
  build("pie", "hot", "-fPIE -pie");
  build("fixed", "warm", "-no-pie");
  EXPECT_EQ(name_after_run("./pie"), "pie hot");
  EXPECT_EQ(name_after_run("./fixed"), "fixed warm");
}

TEST_F(ElfSymbols, LoadedLibraryResolves) {
  assemble("plugin.so", ".globl entry\nfunction entry, 16");
  void* library = dlopen("./plugin.so", RTLD_NOW);
  ASSERT_NE(library, nullptr);
  EXPECT_EQ(name(getpid(), reinterpret_cast<uint64_t>(dlsym(library, "entry"))), "plugin.so entry");
  EXPECT_EQ(name(getpid(), 16), "[unknown] [unknown]");
  dlclose(library);
}

TEST_F(ElfSymbols, VdsoResolvesOnlyFor64BitProcesses) {
  const auto mappings = read_code_mappings(getpid());
  const auto vdso = std::ranges::find(mappings, "[vdso]", &CodeMapping::path);
  ASSERT_NE(vdso, mappings.end());
  uint64_t offset = 0;
  while (offset < vdso->length &&
         name(getpid(), vdso->start + offset).find("clock_gettime") == std::string::npos) {
    ++offset;
  }
  EXPECT_THAT(name(getpid(), vdso->start + offset), StartsWith("[vdso] "));
  symbolizer.on_map(gone_pid, {.start = 0xf7000000, .length = vdso->length, .path = "[vdso]"}, 1);
  EXPECT_EQ(name(gone_pid, 0xf7000000 + offset), fmt::format("[vdso] {:#x}", offset));
}

TEST_F(ElfSymbols, SizesAreRespectedAndTheBestAliasWins) {
  assemble("a.so",
           ".globl __long_alias, alias\n.weak w\n"
           ".irp n,l,w,__long_alias\n.type \\n,%function\n\\n:\n.size \\n,16\n.endr\n"
           "function alias, 16\n.skip 16\n"
           "outer: .skip 4\nfunction inner, 4\n.skip 8\n.size outer,16");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  const uint64_t code = code_address("a.so");
  EXPECT_EQ(name(gone_pid, code + 15), "a.so alias");
  EXPECT_EQ(name(gone_pid, code + 16), fmt::format("a.so {:#x}", code + 16 - 0x100000));
  EXPECT_EQ(name(gone_pid, code + 36), "a.so inner");
  EXPECT_EQ(name(gone_pid, code + 40), "a.so outer");
}

TEST_F(ElfSymbols, LabelReachesToTheNextFunctionNamedOrNot) {
  assemble("a.so",
           ".globl first, inside, second\nfirst: .skip 2000\n"
           "sized: .skip 4\ninside: .skip 4\n.size sized, 8\n.skip 8\n"
           "second: .skip 16\n.cfi_startproc\n.skip 16\n.cfi_endproc",
           "-Wl,--eh-frame-hdr");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  const uint64_t code = code_address("a.so");
  EXPECT_EQ(name(gone_pid, code + 1999), "a.so first");
  EXPECT_EQ(name(gone_pid, code + 2005), "a.so sized");
  EXPECT_THAT(name(gone_pid, code + 2008), StartsWith("a.so 0x"));
  EXPECT_EQ(name(gone_pid, code + 2031), "a.so second");
  EXPECT_THAT(name(gone_pid, code + 2032), StartsWith("a.so 0x"));
}

TEST_F(ElfSymbols, OnlyOverloadsShowTheirParameters) {
  const std::vector<std::pair<std::string, std::string>> functions{
      {"_Z1fi", "f(int)"},
      {"_ZL1fd", "f(double)"},
      {"_Z2ffi", "ff"},
      {"_ZN1A2atEm", "A::at(unsigned long)"},
      {"_ZNK1A2atEm", "A::at(unsigned long) const"},
      {"_ZN1AC1Ev", "A::A"},
      {"_ZN1AC2Ev", "A::A"},
      {"_Z1gv", "g"},
      {"_Z1gv.cold", "g"},
      {"_ZN1BILi12EE3putEi", "B<12>::put(int)"},
      {"_ZN1BILi12EE3putEc", "B<12>::put(char)"},
      {"_ZN1BILi13EE3putEi", "B<13>::put"},
      {"_ZN1AaSEi", "A::operator=(int)"},
      {"_ZN1AaSEc", "A::operator=(char)"},
      {"_ZN1CILN1n1KE2EE1fEi", "C<(n::K)2>::f(int)"},
      {"_ZN1CILN1n1KE2EE1fEc", "C<(n::K)2>::f(char)"},
      {"_Zpl1AS_", "operator+(A, A)"},
      {"_Zpl1Ai", "operator+(A, int)"}};
  std::string source;
  for (const auto& [symbol, shown] : functions) source += "function " + symbol + ", 4\n";
  assemble("a.so", source + "function _GLOBAL__sub_I__Z1fi, 4");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  for (uint64_t address = code_address("a.so"); const auto& [symbol, shown] : functions) {
    const CodeName code = symbolizer.resolve(gone_pid, std::exchange(address, address + 4), 2);
    EXPECT_EQ(code.symbol, shown);
    EXPECT_EQ(code.linkage_name, symbol);
  }
}

TEST_F(ElfSymbols, NameTellsItsFileAndPlace) {
  assemble("a.so", "function entry, 16", "-Wl,--build-id=0x00abcdef");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  const CodeName code = symbolizer.resolve(gone_pid, code_address("a.so") + 3, 2);
  EXPECT_EQ(code.path, std::filesystem::absolute("a.so"));
  EXPECT_EQ(code.build_id, "00abcdef");
  EXPECT_EQ(code.address, code_address("a.so", 0) + 3);
  EXPECT_EQ(code.linkage_name, "");
}

TEST_F(ElfSymbols, UnnamedCodeIsPlacedAtTheStartOfItsFunction) {
  assemble("a.so", ".skip 8\n.rept 2\n.cfi_startproc\n.skip 16\n.cfi_endproc\n.endr\n.skip 8",
           "-Wl,--eh-frame-hdr");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  const uint64_t code = code_address("a.so");
  const std::map<int, int> starts{{4, 4}, {8, 8}, {23, 8}, {24, 24}, {39, 24}, {40, 40}, {44, 44}};
  for (const auto& [byte, start] : starts) {
    EXPECT_EQ(name(gone_pid, code + byte), fmt::format("a.so {:#x}", code + start - 0x100000));
  }
}

#ifdef __x86_64__
TEST_F(ElfSymbols, ThirtyTwoBitFileResolves) {
  assemble("old.so", "function legacy, 16", "-m32");
  symbolizer.on_map(gone_pid, mapping_of("old.so"), 1);
  EXPECT_EQ(name(gone_pid, code_address("old.so")), "old.so legacy");
}

TEST_F(ElfSymbols, PltStubIsNamedAfterItsTarget) {
  write("plt.c", waiting_program);
  run("sed -i 's/(unsigned long)NAME/(unsigned long)getchar/' plt.c");
  run("gcc -fno-pie -no-pie plt.c -o plain");
  run("gcc -fno-pie -no-pie -fcf-protection -Wl,-z,ibtplt plt.c -o guarded");
  EXPECT_EQ(name_after_run("./plain"), "plain getchar@plt");
  EXPECT_EQ(name_after_run("./guarded"), "guarded getchar@plt");
}
#endif

TEST_F(ElfSymbols, DebugLinkMustBeOfTheSameBuild) {
  for (const std::string style : {"none", "sha1"}) {
    SCOPED_TRACE(style);
    build("app", "hot", "-Wl,--build-id=" + style);
    build("other", "cold", "-Wl,--build-id=" + style);
    run("objcopy --only-keep-debug app app.debug && strip app && "
        "objcopy --add-gnu-debuglink=app.debug app && cp app absent && cp app foreign && "
        "cp app fifo");
    EXPECT_EQ(name_after_run("./app"), "app hot");
    run("objcopy --only-keep-debug other app.debug");
    EXPECT_THAT(name_after_run("./foreign"), StartsWith("foreign 0x"));
    run("rm app.debug");
    EXPECT_THAT(name_after_run("./absent"), StartsWith("absent 0x"));
    run("mkfifo app.debug");
    EXPECT_THAT(name_after_run("./fifo"), StartsWith("fifo 0x"));
    run("rm app.debug app absent foreign fifo");
  }
}

TEST_F(ElfSymbols, BuildIdFileIsFoundInTheRootOfAContainer) {
  run("mkdir -p root/usr/lib/debug/.build-id/ab root/real");
  build("root/app", "hot", "-static -Wl,--build-id=0xabcdef01");
  run("objcopy --only-keep-debug root/app root/real/file && strip root/app && "
      "ln -s /real/file root/usr/lib/debug/.build-id/ab/cdef01.debug");
  EXPECT_EQ(name_while_running("unshare -r --root=root /app"), "app hot");
}

TEST_F(ElfSymbols, MiniDebugInfoIsMergedWithDynamicSymbols) {
  assemble("a.so", "function hidden, 16\n.globl shown\nfunction shown, 16");
  run("objcopy --only-keep-debug a.so mini && objcopy -S --keep-symbol=hidden mini && xz mini && "
      "strip a.so && objcopy --add-section .gnu_debugdata=mini.xz a.so");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  EXPECT_EQ(name(gone_pid, code_address("a.so")), "a.so hidden");
  EXPECT_EQ(name(gone_pid, code_address("a.so") + 16), "a.so shown");
}

TEST_F(ElfSymbols, OversizedMiniDebugInfoIsIgnored) {
  assemble("a.so", "function hidden, 16");
  run("objcopy --only-keep-debug a.so mini && truncate -s 33M mini && xz -0 mini && "
      "strip a.so && objcopy --add-section .gnu_debugdata=mini.xz a.so");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 1);
  EXPECT_THAT(name(gone_pid, code_address("a.so")), StartsWith("a.so 0x"));
}

TEST_F(ElfSymbols, DamagedFilesAreSurvived) {
  assemble("good.so", ".globl entry\nfunction entry, 16\n.cfi_startproc\n.skip 16\n.cfi_endproc",
           "-Wl,-z,noseparate-code,-z,norelro,--eh-frame-hdr");
  const std::string good = read_file("good.so").value_or("");
  const uint64_t address = code_address("good.so");
  std::mt19937 random(1);
  int resolved = 0;
  constexpr int rounds = 500;
  for (int round = 0; round < rounds; ++round) {
    std::string damaged = good;
    for (int i = 0; i < 30; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    if (round % 10 == 0) damaged.resize(random() % damaged.size());
    write("bad.so", damaged);
    if (round % 10 == 1) std::filesystem::resize_file("bad.so", uint64_t{1} << 36);
    Symbolizer fresh;
    fresh.on_map(gone_pid, mapping_of("bad.so"), 1);
    const CodeName code = fresh.resolve(gone_pid, address, 2);
    EXPECT_EQ(code.dso, "bad.so");
    EXPECT_EQ(fresh.resolve(gone_pid, address + 24, 2).dso, "bad.so");
    resolved += code.resolved ? 1 : 0;
    std::filesystem::remove("bad.so");
  }
  EXPECT_GT(resolved, 0);
  EXPECT_LT(resolved, rounds);
}

}  // namespace
}  // namespace corebusy
