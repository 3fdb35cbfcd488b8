/** A notice has no code, so it is known by words that it holds. A test checks that the source still has them. */

/** These tell how the device was set up, and are no part of a conversation. The terminal shows them. */
export const SETUP_NOTICES = [
  'MCP over MQTT is off',
  'MCP tools are off',
  'start each request with',
  'client id ',
  'state is on ',
];

export const NOTICES_ZH: Readonly<Record<string, string>> = {
  'microphone is muted': '没有在听：麦克风已关闭',
  'microphone gives no sound': '没有在听：麦克风没有传来声音',
  'device is offline': '没有在听：设备已离线',
  'the utterance was ended at': '说话时间已达上限，这句话到此结束',
  'speech cannot interrupt a reply': '无法用语音打断回复',
  'did not run a late ': '命令来得太晚，所属的对话已被打断或失败，因此没有执行',
  'ignored a repeated Instruction': '已忽略一条重复的 Instruction',
  'more bad messages were not logged': '还有更多错误报文没有记录',
  'the pin guard ended': '引脚守护进程已退出，并已重新启动',
  'only typed questions work': '这种协议只支持文字提问',
  'is not activated yet': '设备尚未激活，请按原文的提示在服务器的控制台中激活',
  'mDNS failed': 'mDNS 广播失败，请在 Home Assistant 中按地址添加设备',
  'has finished': '计时器时间到',
  'was cancelled': '计时器已取消',
  'is paused with': '计时器已暂停',
  ' s left': '计时器正在计时',
  'not spoken without espeak-ng': '没有安装 espeak-ng，中文回复只显示、不朗读',
  'recording to ': '正在录制本次运行',
};

export function isSetupNotice(message: string): boolean {
  return SETUP_NOTICES.some((words) => message.startsWith(words));
}

export function noticeInChinese(message: string): string | undefined {
  return Object.entries(NOTICES_ZH).find(([words]) => message.includes(words))?.[1];
}
