// Stands in for computenetwork.dll and vmcompute.dll. Each call goes to the
// simulator on loopback; the wire format is described in hnssim/server.go.
#include <winsock2.h>
#include <objbase.h>
#include <stdlib.h>
#include <wchar.h>

#define API __declspec(dllexport) HRESULT WINAPI
#define UNREACHABLE HRESULT_FROM_WIN32(RPC_S_SERVER_UNAVAILABLE)
#define NO_TEXT 0xffffffff

// The socket is Linux's own. Through Wine's Winsock each send and receive is a
// round trip to wineserver, and that would be most of what a benchmark measures.
enum { READ = 0, WRITE = 1, CLOSE = 3, OPEN_SOCKET = 41, CONNECT = 42, CLOSE_ON_EXEC = 0x80000, INTERRUPTED = -4 };

static INT_PTR linux_call(INT_PTR number, INT_PTR a, INT_PTR b, INT_PTR c) {
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return number;
}

static LONG idle; // a connection that is not in use

static LONG dial(void) {
	LONG s = InterlockedExchange(&idle, 0);
	if (s)
		return s;
	BYTE to[16] = {AF_INET, 0, PORT >> 8, PORT & 0xff, 127, 0, 0, 1};
	s = linux_call(OPEN_SOCKET, AF_INET, SOCK_STREAM | CLOSE_ON_EXEC, 0);
	linux_call(CONNECT, s, (INT_PTR)to, sizeof to); // a failure shows in the first write
	return s;
}

static BOOL transfer(int direction, LONG s, void *data, INT_PTR length) {
	while (length > 0) {
		INT_PTR n = linux_call(direction, s, (INT_PTR)data, length);
		if (n == INTERRUPTED)
			continue;
		if (n <= 0)
			return FALSE;
		data = (char *)data + n;
		length -= n;
	}
	return TRUE;
}

// call puts the simulator's text in *answer on success, and in *failure otherwise.
static HRESULT call(const wchar_t *op, const wchar_t *id, const wchar_t *arg, wchar_t **answer, wchar_t **failure) {
	wchar_t program[MAX_PATH];
	GetModuleFileNameW(NULL, program, MAX_PATH);
	size_t room = 2 * MAX_PATH + wcslen(id) + wcslen(arg);
	DWORD *request = malloc(sizeof(DWORD) + 2 * room), head[2];
	*request = 2 * _snwprintf((wchar_t *)(request + 1), room, L"%lu\n%ls\n%ls\n%ls\n%ls", GetCurrentProcessId(), program, op, id, arg);

	LONG s = dial();
	BOOL ok = transfer(WRITE, s, request, sizeof(DWORD) + *request) && transfer(READ, s, head, sizeof head);
	free(request);
	wchar_t *text = NULL;
	if (ok && head[1] != NO_TEXT) {
		text = CoTaskMemAlloc(head[1] + 2);
		text[head[1] / 2] = 0;
		ok = transfer(READ, s, text, head[1]);
	}
	if (!ok || InterlockedCompareExchange(&idle, s, 0))
		linux_call(CLOSE, s, 0, 0);

	HRESULT hr = ok ? (HRESULT)head[0] : UNREACHABLE;
	wchar_t **into = FAILED(hr) ? failure : answer;
	if (failure)
		*failure = NULL;
	if (ok && into)
		*into = text;
	else
		CoTaskMemFree(text);
	return hr;
}

static const wchar_t *spell(const GUID *g, wchar_t text[40]) {
	_snwprintf(text, 40, L"%08lx-%04x-%04x-%02x%02x-%02x%02x%02x%02x%02x%02x", g->Data1, g->Data2, g->Data3, g->Data4[0],
	           g->Data4[1], g->Data4[2], g->Data4[3], g->Data4[4], g->Data4[5], g->Data4[6], g->Data4[7]);
	return text;
}

// A handle is the object's ID as the simulator spelled it.
#define OBJECT(kind) \
	API HcnEnumerate##kind##s(const wchar_t *query, wchar_t **ids, wchar_t **failure) { \
		return call(L"Enumerate " #kind, L"", query, ids, failure); \
	} \
	API HcnOpen##kind(const GUID *id, wchar_t **handle, wchar_t **failure) { \
		return call(L"Open " #kind, spell(id, (wchar_t[40]){0}), L"", handle, failure); \
	} \
	API HcnQuery##kind##Properties(const wchar_t *handle, const wchar_t *query, wchar_t **properties, wchar_t **failure) { \
		return call(L"Query " #kind, handle, query, properties, failure); \
	} \
	API HcnModify##kind(const wchar_t *handle, const wchar_t *settings, wchar_t **failure) { \
		return call(L"Modify " #kind, handle, settings, NULL, failure); \
	} \
	API HcnDelete##kind(const GUID *id, wchar_t **failure) { \
		return call(L"Delete " #kind, spell(id, (wchar_t[40]){0}), L"", NULL, failure); \
	} \
	API HcnClose##kind(wchar_t *handle) { \
		CoTaskMemFree(handle); \
		return S_OK; \
	}

#ifndef WITHOUT_NETWORKS
OBJECT(Network)
#endif
OBJECT(Endpoint)
OBJECT(Namespace)
OBJECT(LoadBalancer)

API HcnCreateNetwork(const GUID *id, const wchar_t *settings, wchar_t **handle, wchar_t **failure) {
	return call(L"Create Network", L"", settings, handle, failure);
}

API HcnCreateEndpoint(const wchar_t *network, const GUID *id, const wchar_t *settings, wchar_t **handle, wchar_t **failure) {
	return call(L"Create Endpoint", network, settings, handle, failure);
}

// The v1 API.
API HNSCall(const wchar_t *method, const wchar_t *path, const wchar_t *body, wchar_t **answer) {
	return call(method, path, body, answer, NULL);
}
