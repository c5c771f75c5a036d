// events SOURCE BYTES [SEED]: a program that keeps BYTES on average for each event, or nothing if that is 0.
// SOURCE is a port for HTTP requests, or signal (SIGHUP), sigwait, resize, keys, or deaf for none.
// Every event also makes garbage, and fills a slot of a bounded cache. It exits in order only on SIGINT.
#define _GNU_SOURCE
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { SLOTS = 8, LARGEST = 96 << 10 };

static long cost;

static void *touched(size_t bytes) { return memset(malloc(bytes), 1, bytes); }

static void event(void) {
  static void *cache[SLOTS];
  void *garbage = touched(1 + rand() % LARGEST);
  int slot = rand() % SLOTS;
  free(cache[slot]);
  cache[slot] = touched(1 + rand() % LARGEST);
  if (cost > 0) touched(cost / 2 + rand() % cost);
  free(garbage);
}

static void say_goodbye(int number) {
  (void)number;
  puts("exited in order");
  exit(0);
}

static void wake(int number) { (void)number; }

static void on_signal(int number, int by_sigwait) {
  sigset_t only, none;
  sigemptyset(&none);
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_BLOCK, &only, NULL);
  if (!by_sigwait) signal(number, wake);
  for (struct winsize before = {0}, now = {0};; before = now) {
    if (by_sigwait)
      sigwaitinfo(&only, NULL);
    else
      sigsuspend(&none);
    ioctl(0, TIOCGWINSZ, &now);
    if (number != SIGWINCH || now.ws_col != before.ws_col) event();
  }
}

static void on_keys(void) {
  struct termios settings;
  tcgetattr(0, &settings);
  cfmakeraw(&settings);
  tcsetattr(0, TCSANOW, &settings);
  for (char key; read(0, &key, 1) == 1;)
    if (key == 'r') event();
}

// Any path but /work gets status 500.
static void on_request(int port) {
  struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16)) exit(3);
  for (;;) {
    char request[4096] = "";
    int client = accept(listener, NULL, NULL);
    int known = read(client, request, sizeof request - 1) > 0 && strstr(request, " /work");
    if (known) event();
    dprintf(client, "HTTP/1.0 %d -\r\nContent-Length: 0\r\n\r\n", known ? 200 : 500);
    close(client);
  }
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  cost = atol(argv[2]);
  srand(argc > 3 ? atoi(argv[3]) : 1);
  signal(SIGINT, say_goodbye);
  signal(SIGPIPE, SIG_IGN);
  if (!strcmp(argv[1], "signal")) on_signal(SIGHUP, 0);
  if (!strcmp(argv[1], "sigwait")) on_signal(SIGHUP, 1);
  if (!strcmp(argv[1], "resize")) on_signal(SIGWINCH, 0);
  if (!strcmp(argv[1], "keys")) on_keys();
  if (atoi(argv[1]) > 0) on_request(atoi(argv[1]));
  for (;;) pause();
}
