#include "host/temperatures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace corebusy {
namespace {

using SensorPlace = std::pair<int, int>;  // socket, and core or -1 for the package

std::optional<int> number_after(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? parse_number<int>(text.substr(prefix.size())) : std::nullopt;
}

// Intel's coretemp labels its inputs. AMD's k10temp has a device for each socket, in PCI order.
std::map<SensorPlace, std::string> cpu_sensors(const Host& host, size_t sockets) {
  std::map<SensorPlace, std::string> sensors;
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
    int socket = 0;
    std::map<int, std::string> inputs;
    for (const std::string& file : host.list(directory)) {
      if (!file.ends_with("_label")) continue;
      const std::string label = host.text(fmt::format("{}/{}", directory, file));
      socket = number_after(label, "Package id ").value_or(socket);
      inputs[number_after(label, "Core ").value_or(-1)] =
          fmt::format("{}/{}_input", directory, file.substr(0, file.find('_')));
    }
    for (const auto& [core, input] : inputs) sensors[{socket, core}] = input;
  }
  // Zen 1 has one for each die.
  const size_t per_socket = std::max<size_t>(amd_by_address.size() / sockets, 1);
  for (size_t device = 0; const auto& [address, input] : amd_by_address)
    sensors.try_emplace({device++ / per_socket, -1}, input);
  return sensors;
}

}  // namespace

std::map<int, std::string> temperature_files(const Host& host, std::span<const Place> cpus,
                                             bool per_core) {
  int last_socket = 0;
  for (const Place& place : cpus) last_socket = std::max(last_socket, place.socket);
  for (const int cpu : host.cpu_list("/sys/devices/system/cpu/online")) {
    const auto socket = host.number<int>(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu));
    last_socket = std::max(last_socket, socket.value_or(0));
  }
  auto sensors = cpu_sensors(host, last_socket + 1);
  std::map<int, std::string> files;
  for (const Place& place : cpus) {
    if (per_core && place.core < 0) continue;
    if (auto sensor = sensors.extract({place.socket, per_core ? place.core : -1})) {
      files[place.cpu] = sensor.mapped();
    }
  }
  return files;
}

}  // namespace corebusy
