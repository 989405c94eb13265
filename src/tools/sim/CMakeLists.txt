bulkhead_part(sim USES base model config wire accounts controller store CLI11::CLI11 PRIVATE ZLIB::ZLIB)
bulkhead_program(bulkhead-simulator sim)
