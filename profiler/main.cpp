#include "profiler/command_line.hpp"

int main(int argc, char** argv) { return ck::profiler::run_command_line(argc, argv); }
