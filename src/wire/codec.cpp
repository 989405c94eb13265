#include "wire/node_messages.h"
