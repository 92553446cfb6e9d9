// A closed loop of 64-byte text messages, cheap enough that the server is the limit.
//
//   websocket_load PORT echo CONNECTIONS 1           each connection waits for its own echo
//   websocket_load PORT broadcast CONNECTIONS AHEAD  one more connection publishes, at most AHEAD messages before
//                                                    the slowest subscriber
//
// It runs for $DURATION_MS, checks every byte that it gets, and prints its figures as JSON.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { kPayload = 64, kReply = 2 + kPayload, kRequest = 6 + kPayload, kMaxAhead = 256, kMaxFds = 4096 };

static char requests[kMaxAhead * kRequest];
static char replies[(kMaxAhead + 1) * kReply];
static long receivedBytes[kMaxFds];
// By a message's number, how many subscribers have it.
static int arrivals[kMaxAhead];

static long check(long result, const char* what) {
  if (result >= 0) return result;
  perror(what);
  exit(1);
}

static void require(int holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void prepareFrames(void) {
  for (int i = 0; i <= kMaxAhead; i++) memset(mempcpy(replies + i * kReply, "\x81\x40", 2), 'x', kPayload);
  for (int i = 0; i < kMaxAhead; i++) {
    char* payload = mempcpy(requests + i * kRequest, "\x81\xc0MASK", 6);
    for (int at = 0; at < kPayload; at++) payload[at] = 'x' ^ "MASK"[at % 4];
  }
}

static int dial(int port, const char* path) {
  const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  const int fd = check(socket(AF_INET, SOCK_STREAM, 0), "socket");
  require(fd < kMaxFds, "too many connections");
  check(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
  check(connect(fd, (const struct sockaddr*)&address, sizeof address), "connect");
  dprintf(fd,
          "GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
          "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n",
          path);
  char head[1024] = "";
  for (long size = 0, got; !strstr(head, "\r\n\r\n"); size += got) {
    got = check(read(fd, head + size, sizeof head - 1 - size), "read");
    require(got > 0, "closed during the handshake");
  }
  require(strncmp(head, "HTTP/1.1 101", 12) == 0, head);
  return fd;
}

static void say(int fd, long count) {
  require(send(fd, requests, count * kRequest, MSG_NOSIGNAL) == count * kRequest, "a write has failed");
}

static void receive(int fd) {
  char input[kMaxAhead * kReply];
  const long size = check(recv(fd, input, sizeof input, 0), "recv");
  require(size > 0, "the server has closed a connection");
  require(memcmp(input, replies + receivedBytes[fd] % kReply, size) == 0, "a wrong message has come");
  receivedBytes[fd] += size;
}

int main(int count, char** arguments) {
  require(count == 5 && getenv("DURATION_MS"), "see the first lines of websocket_load.c");
  const int port = atoi(arguments[1]), connections = atoi(arguments[3]), ahead = atoi(arguments[4]);
  const int echoes = strcmp(arguments[2], "echo") == 0;
  require(ahead > 0 && ahead <= kMaxAhead, "AHEAD is out of range");
  prepareFrames();

  const int poller = check(epoll_create1(0), "epoll_create1");
  for (int i = 0; i < connections; i++) {
    const int fd = dial(port, echoes ? "/echo" : "/subscribe");
    check(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}), "epoll_ctl");
    if (echoes) say(fd, 1);
  }
  const int publisher = echoes ? -1 : dial(port, "/publish");
  if (!echoes) say(publisher, ahead);

  // The server's CPU time is measured from here, without the handshakes.
  puts("started");
  fflush(stdout);
  const char* durationMs = getenv("DURATION_MS");
  const double start = seconds(), end = start + (durationMs ? atof(durationMs) / 1000 : 1);
  const clock_t cpuBefore = clock();
  long messages = 0;
  while (seconds() < end) {
    struct epoll_event events[1024];
    const int ready = check(epoll_wait(poller, events, 1024, 5000), "epoll_wait");
    require(ready > 0, "a message has been lost");
    int completed = 0;
    for (int i = 0; i < ready; i++) {
      const int fd = events[i].data.fd;
      long number = receivedBytes[fd] / kReply;
      for (receive(fd); number < receivedBytes[fd] / kReply; number++, messages++) {
        if (echoes) say(fd, 1);
        if (!echoes && ++arrivals[number % kMaxAhead] % connections == 0) completed++;
      }
    }
    if (completed > 0) say(publisher, completed);
  }
  const double elapsed = seconds() - start, busy = (double)(clock() - cpuBefore) / CLOCKS_PER_SEC;
  printf("{\"count\":%ld,\"rate\":%f,\"clientPercent\":%f}\n", messages, messages / elapsed, 100 * busy / elapsed);
}
