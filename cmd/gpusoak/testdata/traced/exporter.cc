// Keeps an object for each poll, and adds to a vector. Usage: exporter MILLISECONDS
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

namespace monitor {
struct Sample {
  char text[166];
};

class Collector {
public:
  void collect() {
    last = new Sample; // the object
    history.push_back(*last); // the vector
  }

private:
  Sample *volatile last;
  std::vector<Sample> history;
};
} // namespace monitor

int main(int, char **arguments) {
  monitor::Collector collector;
  for (volatile size_t impossible = size_t(1) << 60;;) {
    collector.collect();
    try {
      return *new char[impossible];
    } catch (const std::bad_alloc &) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(std::atoi(arguments[1])));
  }
}
