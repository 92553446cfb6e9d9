// The floor: the least that a server can do over epoll. One read and one write per event, and a canned reply
// for each blank line. It parses nothing, so it suits only small requests without a body.
#define _GNU_SOURCE
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

// The headers are those that the other subjects send, so that the client has as much to read.
static const char kReply[] =
    "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nContent-Type: text/plain; charset=utf-8\r\n"
    "Content-Length: 13\r\n\r\nHello, World!";
enum { kReplyBytes = sizeof kReply - 1, kInputBytes = 16384, kMaxReplies = kInputBytes / 2 + 1, kMaxFds = 65536 };

static char replies[kMaxReplies * kReplyBytes];
// Per connection, the bytes since the last line feed, capped at 2. A blank line has one: its carriage return.
static unsigned char lineBytes[kMaxFds];

static int check(int result, const char* call) {
  if (result >= 0) return result;
  perror(call);
  exit(1);
}

static void watch(int poller, int fd) {
  struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
  check(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static size_t countRequests(int fd, const char* at, const char* end) {
  size_t count = 0;
  size_t carried = lineBytes[fd];
  for (const char* feed; (feed = memchr(at, '\n', end - at)) != NULL; at = feed + 1, carried = 0) {
    count += carried + (feed - at) == 1;
  }
  carried += end - at;
  lineBytes[fd] = carried < 2 ? carried : 2;
  return count;
}

static void serve(int fd) {
  static char input[kInputBytes];
  const ssize_t size = recv(fd, input, sizeof input, 0);
  const ssize_t owed = size > 0 ? countRequests(fd, input, input + size) * kReplyBytes : 0;
  // The socket blocks, so a write is whole or has failed.
  if (size <= 0 || (owed > 0 && send(fd, replies, owed, MSG_NOSIGNAL) != owed)) close(fd);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: floor PORT\n", stderr);
    return 2;
  }
  for (size_t i = 0; i < kMaxReplies; i++) memcpy(replies + i * kReplyBytes, kReply, kReplyBytes);

  const int on = 1;
  const struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(atoi(argv[1])), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  const int listener = check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "SO_REUSEADDR");
  check(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  check(bind(listener, (const struct sockaddr*)&address, sizeof address), "bind");
  check(listen(listener, 4096), "listen");
  const int poller = check(epoll_create1(0), "epoll_create1");
  watch(poller, listener);

  for (;;) {
    struct epoll_event events[256];
    const int count = epoll_wait(poller, events, 256, -1);
    for (int i = 0; i < count; i++) {
      if (events[i].data.fd != listener) {
        serve(events[i].data.fd);
        continue;
      }
      for (int fd; (fd = accept(listener, NULL, NULL)) >= 0 && fd < kMaxFds;) {
        lineBytes[fd] = 0;
        watch(poller, fd);
      }
    }
  }
}
