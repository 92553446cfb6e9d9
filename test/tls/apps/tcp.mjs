export default {
  tcp: {
    framing: 'line',
    open: (conn) => conn.send(`hello ${conn.clientCertificate?.subject ?? 'nobody'} ${conn.alpn ?? 'plainly'}`),
    message: (data) => data,
    end: (conn) => conn.end('bye\n'),
  },
};
