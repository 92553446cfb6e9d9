/** The program's ports and Unix sockets that Node itself serves. Their requests are in no route's figures. */
export const uncounted = new Set<string>();
