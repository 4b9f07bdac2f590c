#include "check/scenarios.hpp"

#include "check/request.hpp"

namespace launchcheck {

std::uint32_t Scenarios::keep(Scenario launch) {
  launches_.push_back(std::move(launch));
  return static_cast<std::uint32_t>(launches_.size() - 1);
}

void Scenarios::add(std::uint32_t launch, std::shared_ptr<const Kernel> kernel) {
  items_.push_back({std::move(kernel), launch, family_});
}

void Scenarios::add_alone(Scenario scenario) {
  start_family();
  add(keep(std::move(scenario)));
}

Scenario Scenarios::operator[](std::size_t index) const {
  const Item& item = items_[index];
  return item.kernel ? with_kernel(launches_[item.launch], item.kernel) : launches_[item.launch];
}

const std::string& Scenarios::kernel_name(std::size_t index) const {
  const Item& item = items_[index];
  const Scenario& launch = launches_[item.launch];
  return item.kernel ? item.kernel->name : launch.kernel ? launch.kernel->name : launch.named.kernel;
}

std::vector<Scenario> Scenarios::all() const {
  std::vector<Scenario> scenarios;
  scenarios.reserve(size());
  for (std::size_t i = 0; i < size(); ++i) scenarios.push_back((*this)[i]);
  return scenarios;
}

}  // namespace launchcheck
