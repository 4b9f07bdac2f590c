#pragma once

namespace launchcheck::guest {

/// Has the driver start our CUPTI callbacks when the program starts CUDA. False if that cannot be arranged.
bool request_cupti();

}  // namespace launchcheck::guest
