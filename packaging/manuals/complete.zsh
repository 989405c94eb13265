_bulkhead_offer() {
  _sequence compadd - ${(f)"$(_bulkhead_names $_bulkhead_program $1)"}
}
