#include "host/temperatures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace corebusy {
namespace {

constexpr int whole = -1;                       // in place of a die or a core
using SensorPlace = std::tuple<int, int, int>;  // socket, die and core
using Dies = std::set<std::pair<int, int>>;     // socket and die

std::optional<int> number_after(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? parse_number<int>(text.substr(prefix.size())) : std::nullopt;
}

Dies online_dies(const Host& host, std::span<const Place> cpus) {
  Dies dies;
  for (const Place& place : cpus) dies.emplace(place.socket, place.die);
  for (const int cpu : host.cpu_list("/sys/devices/system/cpu/online")) {
    const std::string topology = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
    if (const auto socket = host.number<int>(topology + "physical_package_id"))
      dies.emplace(*socket, std::max(host.number<int>(topology + "die_id").value_or(0), 0));
  }
  return dies;
}

// Intel's coretemp has a device for each die that is online, and labels its inputs. What it calls
// the "Package id" numbers the dies of all sockets in turn. AMD's k10temp has a device for each
// socket, in PCI order.
std::map<SensorPlace, std::string> cpu_sensors(const Host& host, const Dies& dies) {
  std::map<SensorPlace, std::string> sensors;
  std::map<int, std::map<int, std::string>> intel_by_number;
  std::map<std::string, std::string> amd_by_address;
  for (const std::string& device : host.list("/sys/class/hwmon")) {
    const std::string directory = "/sys/class/hwmon/" + device;
    const std::string driver = host.text(directory + "/name");
    if (driver == "k10temp") {
      const std::string uevent = host.text(directory + "/device/uevent");
      const std::string address =
          uevent.substr(std::min(uevent.find("PCI_SLOT_NAME"), uevent.size()));
      // The first input has an offset on some models, and the second is then the real one.
      const bool has_offset = host.text(directory + "/temp2_label") == "Tdie";
      amd_by_address[address + device] = directory + (has_offset ? "/temp2_input" : "/temp1_input");
    }
    if (driver != "coretemp") continue;
    int number = 0;
    std::map<int, std::string> inputs;
    for (const std::string& file : host.list(directory)) {
      if (!file.ends_with("_label")) continue;
      const std::string label = host.text(fmt::format("{}/{}", directory, file));
      number = number_after(label, "Package id ").value_or(number);
      inputs[number_after(label, "Core ").value_or(whole)] =
          fmt::format("{}/{}_input", directory, file.substr(0, file.find('_')));
    }
    intel_by_number[number] = inputs;
  }
  if (intel_by_number.size() == dies.size()) {  // else a reading could go to the wrong CPUs
    for (auto die = dies.begin(); const auto& [number, inputs] : intel_by_number) {
      for (const auto& [core, input] : inputs) sensors[{die->first, die->second, core}] = input;
      ++die;
    }
  }
  // Zen 1 has a k10temp device for each die, and only each socket's first is used.
  const size_t sockets = dies.empty() ? 1 : std::max(dies.rbegin()->first, 0) + 1;
  const size_t per_socket = std::max<size_t>(amd_by_address.size() / sockets, 1);
  for (size_t device = 0; const auto& [address, input] : amd_by_address)
    sensors.try_emplace({device++ / per_socket, whole, whole}, input);
  return sensors;
}

}  // namespace

std::map<int, std::string> temperature_files(const Host& host, std::span<const Place> cpus,
                                             bool per_core) {
  auto sensors = cpu_sensors(host, online_dies(host, cpus));
  std::map<int, std::string> files;
  for (const Place& place : cpus) {
    if (per_core && place.core < 0) continue;
    for (const int die : {place.die, whole}) {
      if (auto sensor = sensors.extract({place.socket, die, per_core ? place.core : whole}))
        files[place.cpu] = sensor.mapped();
    }
  }
  return files;
}

}  // namespace corebusy
