#include "control/controller/handlers.h"

namespace bulkhead::control::inline controller {

Decision<> handle(State&, Asked&, CreateHetStep&) { return refuse(kOperationUnsupported); }

}  // namespace bulkhead::control::inline controller
