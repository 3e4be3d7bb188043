volatile long calls;

void call_back(void (*function)(void)) {
  function();
  calls++;
}
